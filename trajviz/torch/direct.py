"""The general path: the rule's own `step`, called on tensors of any device, dtype and layout."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trajviz.errors import InputError
from trajviz.optimizers import Oracle, Rule, State
from trajviz.torch.pattern import ITERATE, STEP, Answer, Pattern, counter, first_point, keyed
from trajviz.torch.sharding import placed_like, whole
from trajviz.torch.tensors import (
    Tensors,
    Weights,
    gathered,
    parts_of,
    spread,
    widest_dtype,
    working_dtype,
)
from trajviz.tracing import Array

Probe = Callable[[Callable[[], None], bool], tuple[Any, list[Tensor]]]
"""Gives the loss and gradients after a move, under the same or an independent sample."""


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
        """Give each parameter the entries that its state lacks."""
        x, kept = self._read(self.params), list(map(dict, self.states))
        self._write(x, self.rule.init(self.xp, x), 0, self.params)
        for state, old in zip(self.states, kept, strict=True):
            state.update(old)

    @np.errstate(all="ignore")  # The unused side of a `where` may be undefined.
    def take(self, loss: Any, gradients: Sequence[Tensor], probe: Probe, seed: int) -> None:
        def stored(key: str) -> Array:
            return self._read([state[key] for state in self.states])

        def answer(loss: Any, gradients: Sequence[Tensor]) -> Answer:
            return Answer(self._read(gradients), partial(self._value, loss))

        def normal(count: int) -> Array:
            step = 1 + max(int(state[STEP]) for state in self.states)
            return Tensors(normals(self.params, seed, step, count))

        xp, t = self.xp, gathered([int(state[STEP]) + 1 for state in self.states])
        x = stored(ITERATE) if self.pattern.elsewhere else self._read(self.params)
        source = self.pattern.source(
            x,
            partial(answer, loss, gradients),
            lambda point, independent: answer(*probe(partial(self._move, point), independent)),
        )
        oracle = Oracle(xp, replace(source, normal=normal))
        after, state = self.rule.step(xp, x, self.pattern.state(stored), t, oracle)
        point = first_point(self.rule, xp, after, state, t + 1) if self.pattern.elsewhere else after
        self._write(after, state, t, [*self.params, *gradients])
        self._move(point)

    def _value(self, loss: Any) -> Array:
        if loss is None:
            raise InputError(
                f"{self.rule.name} needs the loss; call step(closure), with a closure that "
                "calls backward and returns the loss"
            )
        first = self.params[0]
        loss = torch.as_tensor(loss, dtype=widest_dtype(first), device=first.device)
        return Tensors([whole(loss).detach().reshape(())])

    def _read(self, parts: Sequence[Any]) -> Array:
        """In the working dtype, and on the parameter's device if that has changed."""

        def fitted(p: Tensor, part: Any) -> Any:
            if not isinstance(part, Tensor):
                return part
            return part.to(p.device, working_dtype(p) if part.shape == p.shape else widest_dtype(p))

        return gathered(list(map(fitted, self.params, parts)))

    def _move(self, point: Array) -> None:
        for p, part in zip(self.params, parts_of(point, len(self.params)), strict=True):
            p.copy_(spread(p, part))

    def _write(self, x: Array, state: State, t: Array, others: Sequence[Tensor]) -> None:
        """Each entry gets memory of its own, since a kernel may later write to it in place."""
        entries = keyed(state) | ({ITERATE: x} if self.pattern.elsewhere else {})
        taken = set(map(id, others))
        for key, value in {**entries, STEP: t}.items():
            for p, own, part in zip(
                self.params, self.states, parts_of(value, len(self.params)), strict=True
            ):
                if not isinstance(part, Tensor):
                    part = counter(part) if key == STEP else float(part)
                elif part.ndim or not p.ndim:
                    borrowed = id(part) in taken or part.shape != p.shape or part._base is not None
                    part = (
                        torch.empty_like(p, dtype=working_dtype(p)).copy_(spread(p, part))
                        if borrowed
                        else part
                    )
                    taken.add(id(part))
                own[key] = part


def normals(params: Sequence[Tensor], seed: int, step: int, count: int) -> list[Tensor]:
    """They follow from the seed alone, so replicas agree and a resumed run is the same run."""
    (own,) = np.random.SeedSequence([seed, step, count]).generate_state(1).tolist()
    generators = {p.device: torch.Generator(p.device).manual_seed(own) for p in params}
    blanks = [(p, torch.empty_like(whole(p), dtype=working_dtype(p))) for p in params]
    return [placed_like(p, blank.normal_(generator=generators[p.device])) for p, blank in blanks]
