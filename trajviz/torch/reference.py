"""A rule run directly on NumPy, with a network's weights as one float64 vector.

It shares nothing with the direct or the fused path, which is what makes it a check on them.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from trajviz.optimizers import Oracle, Rule, State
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

    def step(
        self, x: Array, state: State, t: int, gradients: Sequence[Array]
    ) -> tuple[Array, State, list[Array]]:
        """The new point and state, and the points at which the rule asked for the `gradients`."""
        # The first is at the weights, and a rule that never evaluates there leaves it unused.
        wanted = len(self._step(x, state, t, itertools.repeat(gradients[0]))[2])
        return self._step(x, state, t, iter(gradients[-wanted:]))

    @np.errstate(all="ignore")
    def _step(
        self, x: Array, state: State, t: int, gradients: Iterator[Array]
    ) -> tuple[Array, State, list[Array]]:
        oracle = Oracle(lambda *_: next(gradients))
        # A copy, so that `previous = x` is never the very object that the next step is given.
        x, state = self.rule.step(self.xp, x.copy(), state, np.float64(t), oracle)
        return x, state, [evaluation.point for evaluation in oracle.evaluations]
