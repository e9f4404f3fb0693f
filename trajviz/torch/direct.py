"""The general path: the rule's own `step`, called on tensors of any device, dtype and layout."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trajviz.optimizers import Oracle, Rule, State
from trajviz.torch.pattern import ITERATE, STEP, Pattern, first_point, state_key
from trajviz.torch.tensors import Weights, gathered, parts_of, spread, working_dtype
from trajviz.tracing import Array

Probe = Callable[[Callable[[], None], bool], list[Tensor]]
"""Gives the gradients after a move of the parameters, under the same or an independent sample."""


class DirectStep:
    """Some parameters, each with its state and its group's values, as a rule sees them."""

    def __init__(
        self,
        rule: Rule,
        pattern: Pattern,
        params: Sequence[Tensor],
        states: Sequence[dict[str, Any]],
        values: Sequence[Mapping[str, Any]],
    ) -> None:
        self.pattern, self.params, self.states = pattern, params, states
        self.rule = rule.replace(**{k: gathered([own[k] for own in values]) for k in rule.numbers})
        self.xp = Weights(params)

    @np.errstate(all="ignore")
    def start(self) -> None:
        x = self._read(self.params)
        self._write(x, self.rule.init(self.xp, x), 0, self.params)

    @np.errstate(all="ignore")  # The unused side of a `where` may be undefined.
    def take(self, gradients: Sequence[Tensor], probe: Probe) -> None:
        def stored(key: str) -> Array:
            return self._read([state[key] for state in self.states])

        def gradient(point: Array, independent: bool) -> Array:
            if self.pattern.is_given(oracle, point is x and not independent):
                return self._read(gradients)
            return self._read(probe(lambda: self._move(point), independent))

        xp, oracle, t = self.xp, Oracle(gradient), stored(STEP) + 1
        x = stored(ITERATE) if self.pattern.elsewhere else self._read(self.params)
        state = State(**{entry: stored(state_key(entry)) for entry in self.pattern.entries})
        after, state = self.rule.step(xp, x, state, t, oracle)
        point = first_point(self.rule, xp, after, state, t + 1) if self.pattern.elsewhere else after
        self._write(after, state, t, [*self.params, *gradients])
        self._move(point)

    def _read(self, parts: Sequence[Any]) -> Array:
        """In the working dtype, and on the parameter's device if that has changed."""

        def fitted(p: Tensor, part: Any) -> Any:
            whole = isinstance(part, Tensor) and part.shape == p.shape
            return part.to(p.device, working_dtype(p)) if whole else part

        return gathered(list(map(fitted, self.params, parts)))

    def _move(self, point: Array) -> None:
        for p, part in zip(self.params, parts_of(point, len(self.params)), strict=True):
            p.copy_(spread(p, part))

    def _write(self, x: Array, state: State, t: Array, others: Sequence[Tensor]) -> None:
        """Each entry gets memory of its own, since a kernel may later write to it in place."""
        entries = {state_key(entry): value for entry, value in vars(state).items()}
        entries |= {ITERATE: x} if self.pattern.elsewhere else {}
        taken = set(map(id, others))
        for key, value in {**entries, STEP: t}.items():
            for p, own, part in zip(
                self.params, self.states, parts_of(value, len(self.params)), strict=True
            ):
                if not isinstance(part, Tensor):
                    part = int(part) if key == STEP else float(part)
                elif part.ndim or not p.ndim:
                    borrowed = id(part) in taken or part.shape != p.shape or part._base is not None
                    part = (
                        torch.empty_like(p, dtype=working_dtype(p)).copy_(part)
                        if borrowed
                        else part
                    )
                    taken.add(id(part))
                own[key] = part
