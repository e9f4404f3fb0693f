"""A rule run directly on NumPy, with a network's weights as one float64 vector.

It shares nothing with the tracer or the sweeps, which is what makes it a check on them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajviz.optimizers import Rule, State
from trajviz.tracing import Array, Namespace


class _Weights(Namespace):
    def __init__(self, size: int, slices: tuple[Namespace, ...] = ()) -> None:
        self.size, self.slices = size, slices

    def sum(self, x: Array) -> Array:
        return np.sum(np.broadcast_to(x, self.size))


class _Segments(Namespace):
    """Sums within consecutive stretches of the vector, each repeated along its stretch."""

    def __init__(self, lengths: Sequence[int], tensors: "_Segments | None" = None) -> None:
        self.lengths, self.tensors = lengths, tensors or self
        self.size = np.repeat(lengths, lengths)

    def sum(self, x: Array) -> Array:
        starts = np.cumsum([0, *self.lengths[:-1]])
        return np.repeat(np.add.reduceat(np.broadcast_to(x, self.size.shape), starts), self.lengths)

    def everywhere(self, condition: Array) -> Array:
        return self.tensors.sum(np.where(condition, 0.0, 1.0)) == 0


class _Recorded:
    """A problem that hands out given gradients in order, and notes where they were wanted."""

    def __init__(self, gradients: Sequence[Array]) -> None:
        self.gradients = gradients
        self.asked: list[Array] = []

    def grad(self, point: Array) -> Array:
        for earlier, gradient in zip(self.asked, self.gradients, strict=False):
            if earlier is point:
                return gradient
        return self.resample(point)

    def resample(self, point: Array) -> Array:
        self.asked.append(point)
        return self.gradients[len(self.asked) - 1]

    def hessian(self, point: Array) -> tuple[Array, Array, Array]:
        raise NotImplementedError

    def project(self, point: Array, metric: Array = None) -> Array:
        return point


class Outcome(NamedTuple):
    x: Array
    state: State
    points: list[Array]
    """Where the rule asked for its gradients."""


class Reference:
    def __init__(self, rule: Rule, shapes: Sequence[Sequence[int]]) -> None:
        self.rule = rule.replace(**rule.numbers)
        sizes = [math.prod(shape) for shape in shapes]
        rows = [[math.prod(s[1:])] * s[0] if len(s) > 1 else [math.prod(s)] for s in shapes]
        tensors = _Segments(sizes)
        slices = (_Segments([length for row in rows for length in row], tensors), tensors)
        self.flat, self.sliced = _Weights(sum(sizes)), _Weights(sum(sizes), slices)
        self.has_rows = np.repeat([len(shape) > 1 for shape in shapes], sizes)

    def init(self, x: Array) -> State:
        flat, sliced = (self.rule.init(xp, x) for xp in (self.flat, self.sliced))
        return self._merged_state(flat, sliced)

    def step(self, x: Array, state: State, t: int, gradients: Sequence[Array]) -> Outcome:
        # The first is at the weights, and a rule that never evaluates there leaves it unused.
        gradients = gradients[-len(self._step(self.flat, x, state, t, gradients).points) :]
        flat, sliced = (self._step(xp, x, state, t, gradients) for xp in (self.flat, self.sliced))
        return Outcome(
            self._merged(flat.x, sliced.x),
            self._merged_state(flat.state, sliced.state),
            list(map(self._merged, flat.points, sliced.points)),
        )

    def _step(
        self, xp: Namespace, x: Array, state: State, t: int, gradients: Sequence[Array]
    ) -> Outcome:
        problem = _Recorded(gradients)
        with np.errstate(all="ignore"):
            # A copy, so that `previous = x` is never the very object that the next step is given.
            x, state = self.rule.step(xp, x.copy(), state, np.float64(t), problem)
        return Outcome(x, state, problem.asked)

    def _merged(self, flat: Array, sliced: Array) -> Array:
        return flat if np.array_equal(flat, sliced) else np.where(self.has_rows, sliced, flat)

    def _merged_state(self, flat: State, sliced: State) -> State:
        return State(**{k: self._merged(v, getattr(sliced, k)) for k, v in vars(flat).items()})
