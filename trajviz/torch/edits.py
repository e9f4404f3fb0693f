"""Keeping what a user does to the weights between steps, such as clipping or pruning them.

A rule that takes its gradient elsewhere writes the parameters from its state, which would undo
that. So every point in the state is first moved as far as its parameter has been.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from trajviz.torch.pattern import HELD, ITERATE

State = Mapping[Tensor, dict[str, Any]]


class Edits:
    def __init__(self) -> None:
        self.left: dict[Tensor, Tensor] = {}
        """Each parameter as the optimizer left it. `_version` would miss a change to `p.data`."""

    @contextmanager
    def kept(self, state: State, points: Iterable[str]) -> Iterator[None]:
        """Around whatever writes the parameters. `points` are the rule's own among its entries."""
        self._follow(state, points)
        try:
            yield
        finally:
            self._note([p for p, own in state.items() if ITERATE in own])

    def _follow(self, state: State, points: Iterable[str]) -> None:
        params = [p for p, old in self.left.items() if _alike(p, old) and p in state]
        if not params:
            return
        torch._foreach_sub_([self.left[p] for p in params], params)
        for key in (ITERATE, HELD, *points):
            if having := [p for p in params if key in state[p]]:
                torch._foreach_sub_([state[p][key] for p in having], [self.left[p] for p in having])

    def _note(self, params: Iterable[Tensor]) -> None:
        old, self.left = self.left, {}
        for p in params:
            self.left[p] = old[p] if p in old and _alike(p, old[p]) else torch.empty_like(p)
        if self.left:
            torch._foreach_copy_([*self.left.values()], [*self.left])


def _alike(p: Tensor, old: Tensor) -> bool:
    """Moving a model to another device or dtype is no edit."""
    return (p.device, p.dtype, p.shape) == (old.device, old.dtype, old.shape)
