"""A kernel is used only once it has matched the direct path on the device that it is to run on."""

import warnings
from collections import defaultdict
from functools import cache
from typing import Any

import torch
from torch import Tensor

from trajviz.torch import bucket, groups
from trajviz.torch.addresses import BLOCK
from trajviz.torch.pattern import Structure, rule_of
from trajviz.torch.replay import RandomState, Reevaluation
from trajviz.torch.section import Section

_TOLERANCE = 1e-3
"""Of the largest entry. It allows for other rounding, and for no other arithmetic."""


@cache
def proven(structure: Structure, device: torch.device, dtype: torch.dtype) -> bool:
    """Whether there is a kernel that works. If there should be and is not, it warns."""
    try:
        if bucket.launcher(device, dtype) is None:
            return False
        fused, direct = (_stepped(structure, device, dtype, fused) for fused in (True, False))
        if all(map(_agree, fused, direct)):
            return True
        fault = "gives other results than torch's operations"
    except Exception as error:  # Each compiler has its own errors.
        fault = f"cannot be built or run ({' '.join(str(error).split())[:200]})"
    warnings.warn(
        f"trajviz: the kernel for {structure[0].name} on {device} {fault}; "
        "steps take the slower direct path, as with fused=False",
        RuntimeWarning,
        stacklevel=1,
    )
    return False


@torch.no_grad()
def _stepped(
    structure: Structure, device: torch.device, dtype: torch.dtype, fused: bool
) -> list[Tensor]:
    """The points of two steps on a whole block and a part of one, and the state after them."""
    places = torch.arange(BLOCK + 5, dtype=torch.float32, device=device)
    # Small weights, so that a step shows even in bfloat16.
    p, points = (1e-4 * places.sin()).to(dtype), []

    def closure() -> None:
        points.append(p.clone())
        p.grad = (places * (1 + len(points))).cos().to(dtype)

    rule = rule_of(structure)
    rule = rule.replace(weight_decay=0.1) if "weight_decay" in rule.numbers else rule
    group = groups.entries(rule) | dict(params=[p], fused=fused)
    section, valued = Section(structure, lambda *_: True), [(group, rule.values)]
    state: dict[Tensor, dict[str, Any]] = defaultdict(dict)
    for _ in range(2):
        closure()
        again = Reevaluation([group], rule.name, closure, None, RandomState([device]))
        section.step(valued, state, None, again)
    return [*points, p, *(torch.as_tensor(value) for _, value in sorted(state[p].items()))]


def _agree(first: Tensor, second: Tensor) -> bool:
    rounding = 2 * torch.finfo(second.dtype).eps if second.is_floating_point() else 0
    first, second = first.cpu().double(), second.cpu().double()
    limit = (_TOLERANCE + rounding) * second.nan_to_num(0, 0, 0).abs().max().item()
    return torch.allclose(first, second, 0, limit, equal_nan=True)
