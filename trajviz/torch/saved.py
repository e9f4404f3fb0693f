"""Saved state, whether of an earlier format or of torch's own class, in today's form."""

import copy
import inspect
from typing import Any

from torch import Tensor

from trajviz.errors import InputError
from trajviz.torch import groups
from trajviz.torch.groups import Group, Kind
from trajviz.torch.pattern import STEP, counter
from trajviz.torch.peers import PEERS

FORMAT = 2
"""The version of what `state_dict` holds."""


def converted(kind: Kind, saved: dict[str, Any], fused: bool) -> dict[str, Any]:
    """A copy, or a refusal. A group from torch takes `fused`, since its own means another
    kernel."""
    saved = saved | copy.deepcopy({key: saved[key] for key in ("state", "param_groups")})
    for group in saved["param_groups"]:
        states = [saved["state"][index] for index in group["params"] if index in saved["state"]]
        if "rule" not in group:
            _from_torch(kind, group, states)
            group["fused"] = fused
        elif group["rule"] != kind.name:
            raise InputError(f"this state was saved by {group['rule']}, not by {kind.name}")
        elif group.get("format") == 1:  # It kept these, and did not follow them.
            for key in group.keys() & (groups.aliases(kind) | groups.further(kind)):
                del group[key]
        elif group.get("format") != FORMAT:
            raise InputError(f"this state has format {group.get('format')}, not 1 or {FORMAT}")
        groups.respell(kind, group)
        group.update(groups.entries(kind()) | group, rule=kind.name, format=FORMAT)
        for state in filter(None, states):
            state[STEP] = counter(state[STEP])
    return saved


def _from_torch(kind: Kind, group: Group, states: list[dict[str, Any]]) -> None:
    peer = PEERS.get(kind)
    keywords = inspect.signature(peer.kind).parameters.values() if peer else ()
    needed = {p.name for p in keywords if type(p.default) in (int, float, tuple)}
    if not peer or needed - group.keys() or any(s.keys() - {STEP, *peer.state} for s in states):
        raise InputError(
            f"this state was saved by an optimizer outside trajviz, not by {kind.name}"
        )
    for key in ("foreach", "capturable", "differentiable"):
        group.pop(key, None)
    for state in states:
        own = {peer.state.get(key, key): value for key, value in state.items() if value is not None}
        if isinstance(own.get("product"), Tensor):
            own["product"] = own["product"].item()
        state.clear()
        state.update(own and {STEP: 1} | own)  # Torch's SGD counts no steps.
