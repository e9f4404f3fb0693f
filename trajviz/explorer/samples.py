"""The random numbers that a page carries, since no browser draws NumPy's."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from trajviz.engine import minibatches, noise
from trajviz.explorer.javascript import packed


def normals(seeds: Sequence[int], steps: int, kind: str, own: int) -> dict[str, Any]:
    """By seed and step, the points that noise of this kind reads, and a rule's `own`."""
    read = range(0, noise.DRAWS, 1 if kind == "minibatch" else 2)
    points = [*read, *range(noise.DRAWS, noise.DRAWS + own)]
    drawn = np.array([*islice(chain.from_iterable(noise.draws(seeds, own)), steps)])
    numbers = packed(np.moveaxis(drawn[:, points], -1, 0), "<f8")
    return {"seeds": len(seeds), "points": points, "numbers": numbers}


def rows(seeds: Sequence[int], steps: int, count: int, size: int) -> dict[str, Any]:
    """By seed, the two streams of rows. Every batch size up to `size` reads the same streams."""
    drawn = np.array([*islice(minibatches.rows(seeds, count, size, steps), steps)])
    return {
        "seeds": len(seeds),
        "most": size,
        "numbers": packed(drawn.transpose(3, 1, 0, 2), "<u2"),
    }
