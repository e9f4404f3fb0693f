"""The data of a finite sum: a file, a mapping of arrays or a data frame."""

import os
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from trajviz.errors import InputError
from trajviz.io import files
from trajviz.io.delimited import MAX_ROWS, Delimited

WITHHELD = "(given in Python)"
"""What a figure's recipe says in place of rows that came from no file."""


class Columns:
    """Only the columns that are asked for are converted, checked and remembered."""

    def __init__(self, given: Any, wanted: Collection[str] = ()) -> None:
        self.used: dict[str, np.ndarray] = {}
        self.path = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
        self.source = self.path and files.portable(self.path)
        if self.path == WITHHELD:
            raise InputError(
                "a figure does not hold its data; give that again, with --data or data="
            )
        if self.path:
            self._file = Delimited(self.path, wanted)
            self.names = self._file.names
            if not self.names:
                raise InputError(f"{self.path} needs a line that names its columns")
        elif hasattr(given, "keys") or hasattr(given, "columns"):
            self._arrays = {str(key): given[key] for key in getattr(given, "columns", given)}
            self.names = list(self._arrays)
        else:
            raise InputError(
                f"data is a file, a mapping of arrays or a data frame, not {given!r:.40}"
            )

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """Shape (columns, rows)."""
        for name in names:
            if name not in self.used:
                self.used[name] = self._column(name)
        if len({len(self.used[name]) for name in names}) > 1:
            raise InputError(f"the columns {', '.join(names)} differ in length")
        return np.array([self.used[name] for name in names])

    def _column(self, name: str) -> np.ndarray:
        if self.path:
            (column,) = self._file.numbers([self.names.index(name)])
        else:
            try:
                column = np.array(np.asarray(self._arrays[name]), dtype=float)
            except (TypeError, ValueError) as error:
                raise InputError(f"the column {name} does not hold numbers: {error}") from error
        if column.ndim != 1 or not 0 < len(column) <= MAX_ROWS:
            raise InputError(f"the column {name} must be a list of 1 to {MAX_ROWS:,} numbers")
        if not (finite := np.isfinite(column)).all():
            row = int(finite.argmin())
            where = f"{self.path}, line {self._file.rows[row].line}" if self.path else f"row {row}"
            raise InputError(f"{where}: the column {name} holds {column[row]}, not a finite number")
        return column

    def written_out(self) -> Any:
        return self if self.path else {name: v.tolist() for name, v in self.used.items()}

    def __str__(self) -> str:
        return self.source or WITHHELD

    def to_table(self) -> str:
        """What is saved by default. Data may be private, and figures get published."""
        return str(self)
