"""A rule run directly on NumPy, with a network's weights as one float64 vector.

It shares nothing with the direct or the fused path, which is what makes it a check on them.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trajviz.optimizers import Oracle, Rule, State
from trajviz.optimizers.oracle import Source
from trajviz.tracing import Array, Namespace


class _Vector(Namespace):
    def __init__(self, size: int, slices: tuple[Namespace, ...]) -> None:
        self.size, self._slices = size, slices

    @property
    def slices(self) -> tuple[Namespace, ...]:
        return self._slices

    def sum(self, x: Array) -> Array:
        return np.sum(np.broadcast_to(x, self.size))


class _Segments(Namespace):
    """Sums within consecutive stretches of the vector, each repeated along its stretch."""

    def __init__(
        self, lengths: Sequence[int], has_rows: Array, tensors: "_Segments | None" = None
    ) -> None:
        self.lengths, self.has_rows, self.tensors = lengths, has_rows, tensors or self
        self.size = np.repeat(lengths, lengths)

    def sum(self, x: Array) -> Array:
        starts = np.cumsum([0, *self.lengths[:-1]])
        return np.repeat(np.add.reduceat(np.broadcast_to(x, self.size.shape), starts), self.lengths)

    def everywhere(self, condition: Array) -> Array:
        return self.has_rows & (self.tensors.sum(np.where(condition, 0.0, 1.0)) == 0)


class Call(NamedTuple):
    """One call of the closure by the backend."""

    point: Array
    independent: bool
    loss: Array
    gradient: Array


class Reference:
    def __init__(self, rule: Rule, shapes: Sequence[Sequence[int]]) -> None:
        self.rule = rule.replace(**rule.numbers)
        sizes = [math.prod(shape) for shape in shapes]
        rows = [[math.prod(s[1:])] * s[0] if len(s) > 1 else [math.prod(s)] for s in shapes]
        has_rows = np.repeat([len(shape) > 1 for shape in shapes], sizes)
        tensors = _Segments(sizes, has_rows)
        by_row = _Segments([length for row in rows for length in row], has_rows, tensors)
        self.xp = _Vector(sum(sizes), (by_row, tensors))

    def init(self, x: Array) -> State:
        return self.rule.init(self.xp, x)

    @np.errstate(all="ignore")
    def step(
        self, x: Array, state: State, t: int, calls: Sequence[Call], normal: Callable[[int], Array]
    ) -> tuple[Array, State, float]:
        """The new point and state, and how far any point that it asked about lay from a call's."""
        misses = [0.0]

        def nearest(point: Array, independent: bool) -> Call:
            alike = [call for call in calls if call.independent == independent]
            distances = [np.abs(call.point - point).max() for call in alike]
            misses.append(np.min(distances))
            return alike[np.argmin(distances)]

        source = Source(lambda *at: nearest(*at).gradient, lambda p: nearest(p, False).loss, normal)
        x, state = self.rule.step(self.xp, x, state, np.float64(t), Oracle(self.xp, source))
        return x, state, float(np.max(misses))
