"""Paths that other programs wrote: a CSV or an NPY file of points."""

import io
from pathlib import Path

import numpy as np

from trajviz.errors import InputError
from trajviz.io import files, point_tables

MAX_POINTS = 100_001


def read(path: str) -> dict[str, np.ndarray]:
    """Points by label: one path, or one for each value in the file's optimizer and seed columns."""
    if files.suffix_of(path) == "npy":
        paths = {Path(path).stem: _from_npy(path)}
    else:
        paths = point_tables.read(path)
    for label, points in paths.items():
        if not 2 <= len(points) <= MAX_POINTS:
            raise InputError(
                f"{path}: a path needs 2 to {MAX_POINTS:,} points, "
                f"but {label[:40]!r} has {len(points):,}"
            )
        if not (np.abs(points) <= 1e100).all():
            step = np.flatnonzero(~(np.abs(points) <= 1e100).all(axis=1))[0]
            raise InputError(
                f"{path}: the point at step {step} is not finite; end the path before it"
            )
    return paths


def _from_npy(path: str) -> np.ndarray:
    content = files.read_bytes(path)
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False).astype(float, casting="same_kind")
    except (ValueError, TypeError, EOFError, AttributeError, MemoryError) as error:
        raise InputError(f"{path} is not an NPY file of real numbers") from error
    if array.ndim != 2 or 2 not in array.shape:
        raise InputError(f"{path} has shape {array.shape}; a path is (n, 2) or (2, n)")
    return array if array.shape[1] == 2 else array.T
