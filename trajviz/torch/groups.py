"""A rule's parameters in the form that torch's parameter groups and schedulers expect."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from torch import Tensor

from trajviz.errors import InputError
from trajviz.optimizers import Rule
from trajviz.torch.peers import PEERS, variant

Group = dict[str, Any]
Kind = Any
"""A rule's class. As `type[Rule]`, mypy would not let it be the key of a cache."""

MAXIMIZE = "maximize"
_UNSUPPORTED = {"capturable": "CUDA graph capture", "differentiable": "differentiating a step"}
_TORCHS = {MAXIMIZE, "foreach", *_UNSUPPORTED}
"""The options that any rule takes. `foreach` chooses among torch's own kernels, and is let go."""
_OPTIONS = _TORCHS.union(*(peer.options for peer in PEERS.values()))


@cache
def betas_of(kind: Kind) -> tuple[str, ...]:
    """The parameters that a group holds as `betas`, whose first is the momentum."""
    defaults = {key: parameter.default for key, parameter in kind.parameters.items()}
    names = tuple(key for key in ("beta1", "beta2", "beta3") if defaults.get(key) is not None)
    return names if "beta1" in names else ()


@cache
def aliases(kind: Kind) -> frozenset[str]:
    """The names for a rule's parameters other than those that its groups hold."""
    torchs = [PEERS[kind].beta2] if kind in PEERS else []
    own = ["betas"] if hasattr(kind, "betas") else []
    return frozenset(filter(None, [*(betas_of(kind) or own), *torchs]))


@cache
def further(kind: Kind) -> frozenset[str]:
    """Torch's options for the rule. A group holds one only if it was given."""
    return frozenset(
        {*_TORCHS, *(PEERS[kind].options if kind in PEERS else ())} - {*kind.parameters}
    )


def given(kind: Kind, group: Group) -> list[str]:
    """The keys of a user's group that are options, unlike others such as its name."""
    known = {*kind.parameters, *aliases(kind), *further(kind), "betas", "momentum"}
    return [key for key in group if key in known or (key in _OPTIONS and group[key])]


def checked(kind: Kind, defaults: Group, options: Mapping[str, Any]) -> Group:
    """A group's entries. A rule with no beta1 may say what `betas=` stands for."""
    own = dict(options)
    extras = {key: own.pop(key) for key in further(kind) & own.keys()}
    for key in extras.keys() & _UNSUPPORTED.keys():
        if extras[key]:
            raise InputError(f"{kind.name} does not support {_UNSUPPORTED[key]}")
    extras = {key: defaults[key] for key in further(kind) & defaults.keys()} | {
        key: value for key, value in extras.items() if key not in ("foreach", *_UNSUPPORTED)
    }
    base = kind().replace(**current(kind, defaults)) if defaults else kind()
    group = entries(base.replace(**_values(kind, own))) | extras
    for name, parameter in variant(kind, group).parameters.items():
        if name in extras:
            parameter.checked(_number(extras[name]), kind.name)
    # A tensor is kept, since it may be changed in place.
    for key, value in (defaults | own).items():
        parts = value if isinstance(value, tuple | list) else [value]
        if key in group and any(isinstance(part, Tensor) for part in parts):
            group[key] = (*value, *group[key][len(value) :]) if key == "betas" else value
    return group


def _values(kind: Kind, options: dict[str, Any]) -> dict[str, Any]:
    options, names = dict(options), getattr(kind, "betas", betas_of(kind))
    spelt = {}
    if names and "betas" in options:
        betas = options.pop("betas")
        if not isinstance(betas, tuple | list) or not 0 < len(betas) <= len(names):
            raise InputError(f"{kind.name}: betas must be ({', '.join(names)}), not {betas!r}")
        spelt = dict(zip(names, betas, strict=False))
    if kind in PEERS and PEERS[kind].beta2 in options:
        spelt["beta2"] = options.pop(PEERS[kind].beta2)
    if twice := options.keys() & spelt.keys():
        raise InputError(f"{kind.name}: give {twice.pop()} or its other name, not both")
    options = {key: _number(value) for key, value in (options | spelt).items()}
    # As in torch, a warm-up or a frozen group may begin at lr = 0.
    still = options.get("lr") == 0 and kind.scheduled == ("lr",) and "lr" in kind.parameters
    zero = {"lr": float(options.pop("lr"))} if still else {}
    return kind(**options).given | zero


def respell(kind: Kind, group: Group) -> None:
    """Move what was set under another name, such as `beta1` or `alpha`, to its place."""
    for alias in group.keys() & aliases(kind):
        value, betas = group.pop(alias), betas_of(kind)
        if alias in betas:
            pairs = zip(betas, group["betas"], strict=True)
            group["betas"] = tuple(value if name == alias else old for name, old in pairs)
        elif alias == "betas":
            group.update(zip(getattr(kind, alias), value, strict=False))
        else:
            group["beta2"] = value


def entries(rule: Rule) -> Group:
    """The rule's values as the entries of a parameter group."""
    kind: Kind = type(rule)
    values, names = rule.values, betas_of(kind)
    if names:
        values["betas"] = tuple(values.pop(name) for name in names)
    else:
        # OneCycleLR and CyclicLR insist on a momentum to cycle. A rule without one ignores it.
        values.setdefault("momentum", None)
    if set(rule.scheduled) - {"lr"} and "lr" in values:
        values["unscheduled_lr"] = values["lr"]
    return values


def current(kind: Kind, group: Mapping[str, Any]) -> dict[str, Any]:
    """The rule's values as they now stand in `group`, after any scheduler's changes."""
    values = {key: group.get(key, own.default) for key, own in kind.parameters.items()}
    values.update(zip(betas_of(kind), group.get("betas", ()), strict=False))
    values = {
        key: value if type(value) is float else _number(value) for key, value in values.items()
    }
    if "unscheduled_lr" in group:
        for key in set(kind.scheduled) - {"lr"}:
            values[key] *= values["lr"] / group["unscheduled_lr"]
    return values


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor) else value
