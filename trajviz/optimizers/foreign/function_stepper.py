"""A plain NumPy function, `step(x, grad, state, lr)`, as a stepper."""

import copy
import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from trajviz.optimizers.foreign.base import Advance, Foreign, seeded
from trajviz.optimizers.oracle import Oracle
from trajviz.tracing import Array


class FunctionStepper(Foreign):
    """It returns the new point, or that and the new state. Its form is the first state."""

    @classmethod
    def defaults(cls, kind: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
        rate, *others = list(inspect.signature(kind).parameters.values())[3:]
        named = {"lr": rate} | {
            p.name: p for p in others if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        }
        return {name: None if p.default is p.empty else p.default for name, p in named.items()}

    @property
    def forms(self) -> Sequence[Any]:
        return [{}, None]

    @contextmanager
    def advancing(
        self, x: Array, values: Mapping[str, Any], seeds: Sequence[int]
    ) -> Iterator[Advance]:
        state, options = copy.copy(self.form), dict(values)
        if (rate := options.pop("lr", self.rate)) is None:
            raise TypeError("it has no default rate; give lr=, or let it be tuned")

        def advance(x: Array, factor: float, oracle: Oracle) -> Array:
            nonlocal state
            moved = self.kind(
                x.flatten(), oracle.grad(x).flatten(), state, rate * factor, **options
            )
            if isinstance(moved, tuple) and len(moved) == 2 and np.ndim(moved[0]):
                moved, state = moved
            if np.shape(moved) != (x.size,):
                raise TypeError("it must return the new point, or that and the new state")
            return np.array(moved, dtype=float).reshape(x.shape)

        with seeded(seeds[0]):
            yield advance
