"""Paths that other programs wrote: a CSV or an NPY file of points."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trajviz.errors import InputError, simplified
from trajviz.io import files
from trajviz.io.delimited import Delimited

MAX_POINTS = 100_001

_COORDINATES = (("x", "y"), ("x1", "x2"), ("x0", "x1"), ("w1", "w2"), ("w0", "w1"))
_STEPS = ("step", "iter", "iteration", "t", "k", "epoch")
_INDEX = ("", "index", "unnamed0")
_NAMES = ("optimizer", "optimiser", "method", "label", "name", "run", "trial", "seed", "start")
_RATES = ("lr", "learningrate", "rate", "stepsize")


def read(path: str, variables: Sequence[str] = ("x", "y")) -> dict[str, np.ndarray]:
    """Points by label: one path, or one for each value in columns such as optimizer and seed."""
    npy = files.suffix_of(path) == "npy"
    paths = (
        {Path(path).stem: _from_npy(path)} if npy else _from_table(path, [variables, *_COORDINATES])
    )
    for label, points in paths.items():
        _check_length(path, label, len(points))
        if not (np.abs(points) <= 1e100).all():
            step = np.flatnonzero(~(np.abs(points) <= 1e100).all(axis=1))[0]
            raise InputError(
                f"{path}: the point at step {step} is not finite; end the path before it"
            )
    return paths


def _check_length(path: str, label: str, points: int) -> None:
    if not 2 <= points <= MAX_POINTS:
        raise InputError(
            f"{path}: a path needs 2 to {MAX_POINTS:,} points, but {label[:40]!r} has {points:,}"
        )


def _from_table(path: str, pairs: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
    table, stem = Delimited(path, {name for pair in pairs for name in pair}), Path(path).stem
    names, columns = list(map(simplified, table.names)), range(table.margin, table.width)
    if table.lines > 2 * MAX_POINTS and {*names}.isdisjoint((*_NAMES, *_RATES)):
        _check_length(path, stem, table.lines)
    if not names and len(table.rows) == 2 < len(columns):
        return {stem: table.numbers(columns)}

    def found(wanted: Sequence[str]) -> list[int]:
        return [c for name in wanted for c in columns if names[c : c + 1] == [name]]

    named = next(([*found(pair)] for pair in pairs if len(found(pair)) == 2), None)
    rest = [c for c in columns if c not in found([*_INDEX, *_NAMES, *_STEPS, *_RATES, "f", "loss"])]
    if not named and len(rest) == 1 and not found(["f", "loss"]):
        raise InputError(f"{path} has one column of coordinates; {pairs[0][1]} is missing")
    if not named and len(rest) != 2:
        raise InputError(
            f"{path}: cannot tell which of its {len(columns)} columns are "
            f"{' and '.join(pairs[0])}; name them"
        )
    coordinates = named or rest
    points = table.numbers(coordinates).T

    def labels(by: Sequence[int]) -> np.ndarray:
        parts = [table.texts(column) for column in by if column not in coordinates]
        varying = [texts for texts in parts if len({*texts}) > 1 or not texts[0][:1].isdigit()]
        return np.array(
            [" ".join(cells).strip() or stem for cells in zip(*varying, strict=True)]
            or [stem] * len(points)
        )

    counter = [c for c in found(_STEPS) or found(_INDEX) if c not in coordinates][:1]
    ordered = bool(counter) and names[counter[0]] in _STEPS
    steps: Any = range(len(points))
    if counter:
        steps = table.numbers(counter)[0].tolist() if ordered else table.texts(counter[0])
    for by in found(_NAMES), found([*_NAMES, *_RATES]):
        own = labels(by)
        if len({*zip(own.tolist(), steps, strict=True)}) == len(points):
            order = np.argsort(steps, kind="stable") if ordered else np.arange(len(points))
            if len(kinds := dict.fromkeys(own.tolist())) > 200:
                raise InputError(f"{path} holds {len(kinds):,} paths, over the limit of 200")
            return {label: points[order[own[order] == label]] for label in kinds}
    raise InputError(f"{path}: its steps repeat; tell its paths apart in a column named run")


def _from_npy(path: str) -> np.ndarray:
    content = files.read_bytes(path)
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False).astype(float, casting="same_kind")
    except (ValueError, TypeError, EOFError, AttributeError, MemoryError) as error:
        raise InputError(f"{path} is not an NPY file of real numbers") from error
    if array.ndim != 2 or 2 not in array.shape:
        raise InputError(f"{path} has shape {array.shape}; a path is (n, 2) or (2, n)")
    return array if array.shape[1] == 2 else array.T
