"""Reading a table from delimited text, as programs and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from trajviz.errors import InputError, simplified
from trajviz.io import files

MAX_ROWS = 1_000_000

_HEAD = 200
"""The lines that show the separator and the header."""
_LONGEST_LINE = 3_000_000
_SEPARATORS = "\t;|, "
_NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+)?|inf|nan)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)
_MISSING = {"", "na", "null", "none"}


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def numbers(self) -> int:
        return 0 if self.is_comment else sum(bool(_NUMBER.fullmatch(cell)) for cell in self.cells)

    @property
    def is_comment(self) -> bool:
        return re.match(r"#(?!N/A|DIV|VALUE|NUM|REF|NAME)|%", self.cells[0]) is not None

    @property
    def names(self) -> list[str]:
        """The cells as column names, without a comment's mark or units such as (m)."""
        names = [re.sub(r"^[#%]\s*|\s[(\[].*", "", cell) for cell in self.cells]
        return names[self.cells[0] in ("#", "%") :]


class Delimited:
    """The header is found at once. The rows are parsed only when a column is asked for."""

    def __init__(self, path: files.PathLike, wanted: Collection[str] = ()) -> None:
        """Among several lines of text above the data, the header is the one with `wanted` names."""
        self.path, self._text = path, files.read_text(path)
        self.lines = self._text.count("\n") + 1
        if self.lines > MAX_ROWS + _HEAD:
            raise InputError(f"{path} has {self.lines:,} lines, over the limit of {MAX_ROWS:,}")
        head = list(islice(filter(re.compile(r"\w").search, io.StringIO(self._text)), _HEAD))
        if max(map(len, head), default=0) > _LONGEST_LINE:
            raise InputError(
                f"{path} has a line that is over the limit of {_LONGEST_LINE:,} characters"
            )
        self.separator = max(_SEPARATORS, key=lambda mark: _tidiness(head, mark))
        rows = list(islice(self._parsed(), _HEAD))
        header, body = self._split(rows, wanted)
        self._first, self.width = body[0].line, max(len(row.cells) for row in body)
        self.margin = min(
            next(i for i, cell in enumerate(row.cells) if cell)
            for row in [*filter(None, [header]), *body]
        )
        """The empty columns on the left."""
        self.names = header.names if header else []
        """As they are written, or none at all."""
        counted = all(row.cells[0] == str(n) for n, row in enumerate(body, 1))
        if header and len(self.names) == self.width - 1 and counted:  # R names its rows so.
            self.names = ["", *self.names]
        if self.names and self.width > len(self.names):
            self._refuse_extra_cells(next(row for row in body if len(row.cells) > len(self.names)))
        self.width = max(self.width, len(self.names))

    def _parsed(self) -> Iterator[_Row]:
        text = self._text.replace("\t", " ") if self.separator == " " else self._text
        lines = map(str.strip, io.StringIO(text)) if self.separator == " " else io.StringIO(text)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                cells = [cell.strip() for cell in cells]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield _Row(reader.line_num, cells)
        except csv.Error as error:
            raise InputError(f"{self.path}, line {reader.line_num}: {error}") from error

    def _split(self, rows: list[_Row], wanted: Collection[str]) -> tuple[_Row | None, list[_Row]]:
        """The header, if there is one, and the rows of data. Titles above them are dropped."""
        most = min(2, max((row.numbers for row in rows), default=0))
        if not most:
            raise InputError(f"{self.path} has no rows with numbers")
        first = next(index for index, row in enumerate(rows) if row.numbers >= most)
        numbered = [cell for cell in rows[first].cells if cell]
        if (
            numbered == list(map(str, range(len(numbered))))
            and len(numbered) > 1
            and rows[first + 1 :]
        ):
            if not rows[first].cells[0] and rows[first + 1].cells[0]:  # pandas, for a plain array.
                return rows[first], rows[first + 1 :]
            if not first and not all(cell.lstrip("-").isdigit() for cell in rows[1].cells):
                raise InputError(
                    f"{self.path}, line {rows[first].line} may be a header of column numbers; "
                    "name the columns, or write the point as 0.0 and 1.0"
                )
        width = len(rows[first].cells)

        def fitness(index: int) -> tuple[int, bool, int]:
            names = [*map(simplified, rows[index].names)]
            whole = not (
                rows[index].numbers
                or {*names} <= _MISSING
                or any(map(_NUMBER.fullmatch, rows[index].names))
            )
            return (
                sum(name in wanted for name in {*names}),
                whole and abs(len(names) - width) <= (len(names) > 1),
                index,
            )

        known, whole, best = max(map(fitness, range(first)), default=(0, False, 0))
        if whole or known > 1:
            return rows[best], [row for row in rows[best + 1 :] if not row.is_comment]
        while (
            first
            and not rows[first - 1].is_comment
            and len(rows[first - 1].cells) <= width
            and (rows[first - 1].numbers or len(rows[first - 1].cells) == width)
        ):
            first -= 1  # A row with a gap is data, and must not be dropped as a title.
        return None, [row for row in rows[first:] if not row.is_comment]

    def _refuse_extra_cells(self, row: _Row) -> None:
        raise InputError(
            f"{self.path}, line {row.line} has more cells than names; "
            "is the comma also its decimal mark?"
        )

    @cached_property
    def rows(self) -> list[_Row]:
        rows = [
            row
            for row in self._parsed()
            if row.line >= self._first and not (row.cells[0][:1] in "#%" and row.is_comment)
        ]
        for row in rows:
            if len(row.cells) > self.width:
                self._refuse_extra_cells(row)
        summary = next(filter(_SUMMARY.fullmatch, rows[-1].cells), None)
        if summary and not any(summary in row.cells for row in rows[:-1]):
            raise InputError(
                f"{self.path}, line {rows[-1].line} looks like a summary, {summary!r}; delete it"
            )
        return rows

    def texts(self, column: int) -> list[str]:
        return [row.cells[column] if column < len(row.cells) else "" for row in self.rows]

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """Shape (columns, rows)."""
        cells = [cell for column in columns for cell in self.texts(column)]
        for index, cell in enumerate(cells):
            if not _NUMBER.fullmatch(cell):
                column, row = divmod(index, len(self.rows))
                name = self.names[columns[column]] if self.names else ""
                raise InputError(
                    f"{self.path}, line {self.rows[row].line}: "
                    f"column {name or columns[column] + 1} holds "
                    f"{repr(cell[:30]) if cell else 'nothing'}, not a number"
                )
        commas = [cell for cell in cells if "," in cell]
        if commas and any("." in cell for cell in cells):
            raise InputError(
                f"{self.path} uses both commas and points in numbers, as in {commas[0]}; use one"
            )
        if commas and self.separator != ";" and all(map(_GROUPED.fullmatch, commas)):
            raise InputError(
                f"{self.path}: {commas[0]} may be thousands or a decimal; write it with a point"
            )
        values = [float(cell.replace("−", "-").replace(",", ".")) for cell in cells]
        return np.reshape(values, (len(columns), len(self.rows)))


def _tidiness(lines: Sequence[str], separator: str) -> int:
    """The numbers that a separator gives, less the cells in which digits are left among text."""
    with suppress(csv.Error):
        data = (line.strip() for line in lines if line.lstrip()[:1] not in "#%")
        cells = (
            cell.strip()
            for row in csv.reader(data, delimiter=separator, skipinitialspace=True)
            for cell in row[:100]
        )
        return sum(1 if _NUMBER.fullmatch(cell) else -any(map(str.isdigit, cell)) for cell in cells)
    return -len(lines) * 100
