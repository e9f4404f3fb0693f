"""Reading points from delimited text, as programs and spreadsheets save it."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trajviz.errors import InputError, simplified
from trajviz.io import files

_COORDINATES = (("x", "y"), ("x1", "x2"), ("x0", "x1"), ("w1", "w2"), ("w0", "w1"))
_STEPS = ("step", "iter", "iteration", "t", "k", "epoch")
_NAMES = ("optimizer", "optimiser", "method", "label")
_NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+)?|inf|nan)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def names(self) -> list[str]:
        """The cells as column names, without units such as (m)."""
        return [simplified(re.sub(r"\s[(\[].*", "", cell)) for cell in self.cells]

    @property
    def numbers(self) -> int:
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in self.cells)


def read(path: str) -> dict[str, np.ndarray]:
    """Paths of shape (n, 2) by label: one, or one per value of the optimizer and seed columns."""
    rows, separator = _rows(path)
    header, body = _split(path, rows)
    width, stem = max(len(row.cells) for row in body), Path(path).stem
    pairs = [[header.index(name) for name in pair] for pair in _COORDINATES if {*pair} <= {*header}]
    if pairs and width > len(header):
        raise InputError(f"{path} has more cells than names; is the comma also its decimal mark?")
    if not header and len(body) == 2 < width:
        return {stem: _numbers(path, body, range(width), separator).T}
    if not pairs and (width != 2 or {*header} & {*_STEPS, "f", "loss"}):
        raise InputError(f"{path}: cannot tell which of its {width} columns are x and y; name them")
    points = _numbers(path, body, pairs[0] if pairs else range(2), separator)

    steps = [header.index(name) for name in _STEPS if name in header][:1]
    order = np.argsort(_numbers(path, body, steps, separator).sum(axis=1), kind="stable")
    named = [header.index(name) for name in _NAMES if name in header][:1]
    if "seed" in header and np.ptp(_numbers(path, body, [header.index("seed")], separator)):
        named.append(header.index("seed"))
    labels = np.array(
        [" ".join(c for i in named for c in row.cells[i : i + 1]) or stem for row in body]
    )
    return {str(label): points[order[labels[order] == label]] for label in dict.fromkeys(labels)}


def _rows(path: str) -> tuple[list[Row], str]:
    """The rows that hold anything, and the separator."""
    lines = files.read_text(path).split("\n")
    # The last line with numbers is data, whatever titles stand above it.
    sample = next((s.strip() for s in reversed(lines) if len(re.findall(r"\d+", s)) > 1), "")
    spaced = re.fullmatch(r"([-+−\d.e]+(,\d\S*)?\s+)+[^,\s]+(,\d\S*)?", sample, re.IGNORECASE)
    separator = next((mark for mark in "\t;|" if mark in sample), " " if spaced else ",")
    rows = []
    for number, line in enumerate(lines, 1):
        text = " ".join(line.lstrip("#%").split()) if separator == " " else line.lstrip("#%")
        try:
            (cells,) = csv.reader([text], delimiter=separator, skipinitialspace=True)
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}") from error
        filled = [index for index, cell in enumerate(cells) if cell.strip()]
        if filled:
            rows.append(Row(number, [cell.strip() for cell in cells[: filled[-1] + 1]]))
    margin = min((next(i for i, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [Row(line, cells[margin:]) for line, cells in rows], separator


def _split(path: str, rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The column names, if there are any, and the rows of data. Titles above them are dropped."""
    first = next((index for index, row in enumerate(rows) if row.numbers > 1), None)
    if first is None:
        raise InputError(f"{path} has no rows with two numbers")
    if rows[first].cells == ["", "0", "1"] and rows[first + 1 :]:  # pandas, for a plain array.
        return ["", "x", "y"], rows[first + 1 :]
    for index in reversed(range(first)):
        if any({*pair} <= {*rows[index].names} for pair in _COORDINATES):
            return rows[index].names, rows[index + 1 :]
    if first and not rows[first - 1].numbers:
        return rows[first - 1].names, rows[first:]
    return [], rows[max(0, first - 1) :]


def _numbers(path: str, rows: list[Row], columns: range | list[int], separator: str) -> np.ndarray:
    cells = []
    for row in rows:
        for column in columns:
            cell = row.cells[column] if column < len(row.cells) else ""
            if not _NUMBER.fullmatch(cell):
                found = repr(cell[:30]) if cell else "nothing"
                raise InputError(
                    f"{path}, line {row.line}: column {column + 1} holds {found}, not a number"
                )
            cells.append(cell)
    commas = [cell for cell in cells if "," in cell]
    if commas and any("." in cell for cell in cells):
        raise InputError(
            f"{path} uses both commas and points in numbers, as in {commas[0]}; use one"
        )
    if commas and separator == "," and all(map(_GROUPED.fullmatch, commas)):
        raise InputError(
            f"{path}: {commas[0]} may be thousands or a decimal; write it with a point"
        )
    values = [float(cell.replace("−", "-").replace(",", ".")) for cell in cells]
    return np.reshape(values, (len(rows), len(columns)))
