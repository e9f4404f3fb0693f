"""Paths that other programs wrote: a CSV or an NPY file of points."""

import csv
import io
import re
from pathlib import Path

import numpy as np

from trajviz import files
from trajviz.errors import InputError, simplified
from trajviz.experiments.paths import Overlay
from trajviz.tracing import Array

MAX_POINTS = 100_001

_COORDINATES = (("x", "y"), ("x1", "x2"), ("x0", "x1"), ("w1", "w2"), ("w0", "w1"), ("0", "1"))
_STEPS = ("step", "iter", "iteration", "t", "k", "epoch")
_NAMES = ("optimizer", "optimiser", "method", "label")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(inf|nan)", re.IGNORECASE)

Row = tuple[int, list[str]]


def read(path: str) -> list[Overlay]:
    """One overlay, or one for each value in the file's optimizer and seed columns."""
    if files.suffix_of(path) == "npy":
        paths = {Path(path).stem: _from_npy(path)}
    else:
        paths = _from_csv(path)
    for points in paths.values():
        if not 2 <= len(points) <= MAX_POINTS:
            raise InputError(
                f"{path}: a path needs 2 to {MAX_POINTS:,} points, not {len(points):,}"
            )
        if not (np.abs(points) <= 1e100).all():
            step = np.flatnonzero(~(np.abs(points) <= 1e100).all(axis=1))[0]
            raise InputError(
                f"{path}: the point at step {step} is not finite; end the path before it"
            )
    return [Overlay(label=label, points=points) for label, points in paths.items()]


def _from_npy(path: str) -> Array:
    content = files.read_bytes(path)
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False).astype(float, casting="same_kind")
    except (ValueError, TypeError, EOFError, AttributeError, MemoryError) as error:
        raise InputError(f"{path} is not an NPY file of real numbers") from error
    if array.ndim != 2 or 2 not in array.shape:
        raise InputError(f"{path} has shape {array.shape}; a path is (n, 2) or (2, n)")
    return array if array.shape[1] == 2 else array.T


def _from_csv(path: str) -> dict[str, Array]:
    rows, decimal_comma = _rows(path)

    def number(cell: str) -> float | None:
        plain = cell.replace("−", "-").replace(",", "." if decimal_comma else ",")
        return float(plain) if _NUMBER.fullmatch(plain) else None

    def column(index: int, body: list[Row]) -> list[float]:
        for line, cells in body:
            if index >= len(cells) or number(cells[index]) is None:
                found = repr(cells[index]) if index < len(cells) else "nothing"
                raise InputError(
                    f"{path}, line {line}: column {index + 1} holds {found}, not a number"
                )
        return [number(cells[index]) or 0.0 for _, cells in body]

    first = next(
        (i for i, (_, cells) in enumerate(rows) if sum(number(c) is not None for c in cells) > 1),
        None,
    )
    if first is None:
        raise InputError(f"{path} has no rows with two numbers")
    if rows[first][1] == ["", "0", "1"]:  # The header that pandas writes for a plain array.
        first += 1
    header = (
        [simplified(re.sub(r"\s[(\[].*", "", cell)) for cell in rows[first - 1][1]] if first else []
    )
    body = rows[first:]
    width = max(len(cells) for _, cells in body)
    pair = next(
        ([header.index(n) for n in names] for names in _COORDINATES if {*names} <= {*header}), None
    )
    if first and any(number(cell) is not None for cell in rows[first - 1][1]) and pair is None:
        column(0, rows[first - 1 :]), column(1, rows[first - 1 :])
    if pair and width > len(header):
        raise InputError(
            f"{path} has more cells in a row than names in its header; are commas both separator and decimal mark?"
        )
    if pair is None and len(body) == 2 < width and not header:
        return {Path(path).stem: np.array([column(index, body) for index in range(width)])}
    if pair is None and (width != 2 or {*header} & {*_STEPS, "f", "loss"}):
        raise InputError(
            f"{path}: cannot tell which of its {width} columns are x and y; add a header that names them"
        )
    points = np.transpose([column(index, body) for index in pair or (0, 1)])

    order = np.arange(len(body))
    if steps := [header.index(name) for name in _STEPS if name in header]:
        order = np.argsort(column(steps[0], body), kind="stable")
    named = [header.index(name) for name in _NAMES if name in header][:1]
    if "seed" in header and len(set(column(header.index("seed"), body))) > 1:
        named.append(header.index("seed"))
    labels = np.array(
        [
            " ".join(c for i in named for c in cells[i : i + 1]) or Path(path).stem
            for _, cells in body
        ]
    )
    return {str(label): points[order[labels[order] == label]] for label in dict.fromkeys(labels)}


def _rows(path: str) -> tuple[list[Row], bool]:
    """The rows that hold anything, with their line numbers; and whether a comma is a decimal mark."""
    lines = [
        (n, line) for n, line in enumerate(files.read_text(path).split("\n"), 1) if line.strip()
    ]
    # The last lines hold data, whatever titles stand above them.
    tail = [line.strip() for _, line in lines[-3:] if re.search(r"\d", line)] or [""]
    separator = next((s for s in ";\t|" if s in tail[-1]), None)
    if separator is None:
        spaced = re.fullmatch(r"([-+−]?[\d.]+(,\d+)?(e[-+]?\d+)?\s+)+\S+", tail[-1], re.IGNORECASE)
        separator = "," if "," in tail[-1] and not spaced else " "
    rows = []
    for number, line in lines:
        try:
            text = " ".join(line.lstrip("#% ").split()) if separator == " " else line.lstrip("#%")
            cells = [
                cell.strip()
                for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            ]
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}") from error
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((number, cells))
    return rows, True
