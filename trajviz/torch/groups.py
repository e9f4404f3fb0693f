"""A rule's parameters in the form that torch's parameter groups and schedulers expect."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from trajviz.errors import InputError
from trajviz.optimizers import Rule


def betas_of(kind: type[Rule]) -> tuple[str, ...]:
    """The parameters that a group holds as `betas`, whose first is the momentum."""
    defaults = {key: parameter.default for key, parameter in kind.parameters.items()}
    names = tuple(key for key in ("beta1", "beta2", "beta3") if defaults.get(key) is not None)
    return names if "beta1" in names else ()


def checked(base: Rule, options: Mapping[str, Any]) -> Rule:
    """`base` with the user's options. A rule with no beta1 may say what `betas=` stands for."""
    kind, options = type(base), dict(options)
    names = getattr(kind, "betas", betas_of(kind))
    if names and "betas" in options:
        betas = options.pop("betas")
        if not isinstance(betas, tuple | list) or not 0 < len(betas) <= len(names):
            raise InputError(f"{kind.name}: betas must be ({', '.join(names)}), not {betas!r}")
        if twice := options.keys() & names[: len(betas)]:
            raise InputError(f"{kind.name}: give betas or {twice.pop()}, not both")
        options.update(zip(names, betas, strict=False))
    if "momentum" in options and "momentum" not in kind.parameters:
        raise InputError(f"{kind.name} has no momentum=; torch's SGD with momentum is SGDM here")
    options = {k: v.item() if isinstance(v, Tensor) else v for k, v in options.items()}
    # As in torch, a warm-up or a frozen group may begin at lr = 0.
    still = options.get("lr") == 0 and kind.scheduled == ("lr",) and "lr" in kind.parameters
    zero = {"lr": float(options.pop("lr"))} if still else {}
    return base.replace(**kind(**options).given, **zero)


def entries(rule: Rule) -> dict[str, Any]:
    """The rule's values as the entries of a parameter group."""
    values, names = rule.values, betas_of(type(rule))
    if names:
        values["betas"] = tuple(values.pop(name) for name in names)
    else:
        # OneCycleLR and CyclicLR insist on a momentum to cycle. A rule without one ignores it.
        values.setdefault("momentum", None)
    if set(rule.scheduled) - {"lr"} and "lr" in values:
        values["unscheduled_lr"] = values["lr"]
    return values


def current(kind: type[Rule], group: Mapping[str, Any]) -> dict[str, Any]:
    """The rule's values as they now stand in `group`, after any scheduler's changes."""
    values = {key: group.get(key) for key in kind.parameters}
    values.update(zip(betas_of(kind), group.get("betas", ()), strict=False))
    if "unscheduled_lr" in group:
        for key in set(kind.scheduled) - {"lr"}:
            values[key] = values[key] * (group["lr"] / group["unscheduled_lr"])
    return values
