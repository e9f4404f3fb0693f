"""Two optimizers fed the same gradients, to find where their steps part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trajviz.optimizers.stepper import RuleStepper, Stepper
from trajviz.torch import groups
from trajviz.torch.choosing import built, stepping, switch
from trajviz.torch.parity import PATH_TOLERANCE
from trajviz.torch.peers import PEERS
from trajviz.torch.reference import Call
from trajviz.torch.trial import Trial, gap, vector

FLOAT32_TOLERANCE = 1e-6
"""For a class that computes in float32 whatever its parameters are."""


@dataclass(frozen=True)
class Parting:
    first_step: int | None
    """The first after which a weight differs by more than `limit`."""
    difference: float
    """The largest in any weight, after that step; or after any, if they never part."""
    movement: float
    """The furthest that the first optimizer moved any weight in that step."""
    limit: float


def matched(first: Stepper, second: Stepper) -> tuple[Stepper, Stepper, dict[str, str]]:
    """The two with equal values for the parameters that they share, and each one's names for them.

    A value that is given to one of them goes to both. Otherwise the first's default does.
    """
    first, second = _spelt_out(first), _spelt_out(second)
    names = _shared_names(first, second)
    for own, other in names.items():
        # At its usual default of 0, weight decay would go unchecked.
        default = 0.01 if own == "weight_decay" else first.value(own)
        value = first.settings.get(own, second.settings.get(other, default))
        if value is not None:
            first = first.setting(**{own: value})
            second = second.setting(**{other: second.settings.get(other, value)})
    return first, second, names


def _spelt_out(stepper: Stepper) -> Stepper:
    """With `betas` as beta1, beta2, ..., which is how rules have them."""
    settings = dict(stepper.settings)
    betas = {f"beta{k}": beta for k, beta in enumerate(settings.pop("betas", ()), 1)}
    return replace(stepper, settings=betas | settings)


def _shared_names(first: Stepper, second: Stepper) -> dict[str, str]:
    spellings = {}
    if isinstance(first, RuleStepper) and not isinstance(second, RuleStepper):
        betas = getattr(first.kind, "betas", groups.betas_of(first.kind))
        spellings = {name: f"beta{k}" for k, name in enumerate(betas, 1)}
        if first.kind in PEERS and PEERS[first.kind].beta2:
            spellings["beta2"] = PEERS[first.kind].beta2
    found = {n: n if n in second.parameters else spellings.get(n, "") for n in first.parameters}
    return {own: other for own, other in found.items() if other in second.parameters}


def parting(leader: Trial, stepper: Stepper, steps: int, fused: bool) -> Parting:
    """Step `stepper` on copies of the trial's weights, with the trial's gradients."""
    params = [p.detach().clone().requires_grad_() for p in leader.params]
    twin = built(stepper, params, leader.seed, fused)
    step, largest, limit = stepping(stepper, twin), (0.0, 0.0), PATH_TOLERANCE
    switch(twin, "train")
    for t in range(1, steps + 1):
        before, calls = vector(leader.params), leader.step()
        step(*(partial(_answered, params, calls, independent) for independent in (False, True)))
        ours, theirs = vector(leader.params), vector(params)
        limit = FLOAT32_TOLERANCE if _in_float32(twin, theirs) else PATH_TOLERANCE
        found = gap(ours, theirs), gap(ours, before)
        if not found[0] <= limit:
            return Parting(t, *found, limit)
        largest = max(largest, found)
    return Parting(None, *largest, limit)


def _answered(params: Sequence[Tensor], calls: Sequence[Call], independent: bool) -> Tensor:
    """The leader's evaluation that was made nearest to where the parameters are."""
    point = vector(params)
    call = min(calls, key=lambda c: (c.independent != independent, gap(c.point, point)))
    parts = torch.tensor(call.gradient).split([p.numel() for p in params])
    for p, part in zip(params, parts, strict=True):
        p.grad = part.view_as(p).to(p)
    return torch.tensor(call.loss)


def _in_float32(optimizer: Any, weights: Any) -> bool:
    entries = (value for state in optimizer.state.values() for value in state.values())
    narrow = any(torch.is_tensor(v) and v.ndim and v.dtype == torch.float32 for v in entries)
    return narrow or np.array_equal(weights, weights.astype(np.float32))
