"""From what users write, such as `adam:lr=0.1` or `my_rule.py:MyRule`, to optimizers."""

import inspect
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from trajviz.config.record import check_text
from trajviz.errors import InputError, choose, simplified
from trajviz.io.files import portable
from trajviz.optimizers import loading
from trajviz.optimizers.foreign.function_stepper import FunctionStepper
from trajviz.optimizers.foreign.scipy_stepper import ScipyStepper
from trajviz.optimizers.registry import GROUPS, RULES
from trajviz.optimizers.rule import Rule
from trajviz.optimizers.settings import joined, parse_settings
from trajviz.optimizers.stepper import LOOKS, RuleStepper, Stepper
from trajviz.optimizers.wrapper import Wrapper, around

MAX_OPTIMIZERS = 200
MAX_SPEC_LENGTH = 1000


class Spec(str):
    """An optimizer's text that remembers it, since a class from a notebook has no file to load."""

    optimizer: Stepper

    @classmethod
    def of(cls, optimizer: Stepper) -> "Spec":
        spec = cls(optimizer)
        spec.optimizer = optimizer
        return spec


def resolve(specs: Iterable[Any]) -> list[Stepper]:
    """Optimizers from names, groups, classes or rule instances; the default six for none."""
    optimizers = [optimizer for spec in list(specs) or ["default"] for optimizer in _expand(spec)]
    if len(optimizers) > MAX_OPTIMIZERS:
        raise InputError(f"{len(optimizers)} optimizers are over the limit of {MAX_OPTIMIZERS}")
    return _named(optimizers)


def names_code(spec: Any) -> bool:
    """Whether resolving this text would import or run something outside trajviz."""
    if not isinstance(spec, str):
        return False
    name, _, text = spec.partition(":")
    if loading.IN_FILE.fullmatch(spec) or "." in name:
        return True
    return names_code(parse_settings(text).get("inner"))


def names_group(specs: Iterable[Any]) -> bool:
    names = {simplified(spec.partition(":")[0]) for spec in specs if isinstance(spec, str)}
    return not names.isdisjoint(map(simplified, GROUPS))


def pick(name: str, optimizers: Iterable[Any]) -> list[int]:
    """The positions of the optimizers that `name` means: by label, by key or by rule."""
    spellings = [(o.label, o.key, getattr(o, "source", o.key)) for o in optimizers]
    for level in range(3):
        exact = [i for i, names in enumerate(spellings) if names[level] == name]
        if exact:
            return exact
    wanted = choose("optimizer", name, [spelling for names in spellings for spelling in names])
    return [i for i, names in enumerate(spellings) if simplified(wanted) in map(simplified, names)]


def _expand(spec: Any) -> list[Stepper]:
    if isinstance(spec, Stepper | Spec):
        return [spec.optimizer if isinstance(spec, Spec) else spec]
    if isinstance(spec, Mapping):
        return [replace(o, custom_label=_label(k)) for k, v in spec.items() for o in _expand(v)]
    if isinstance(spec, list | tuple) and not hasattr(spec, "update"):  # optax's are tuples too.
        return [optimizer for item in spec for optimizer in _expand(item)]
    if isinstance(spec, Rule):
        return _expand(partial(type(spec), **spec.given))
    if not isinstance(spec, str):
        kind, given = (spec.func, spec.keywords) if isinstance(spec, partial) else (spec, {})
        if isinstance(kind, type) and issubclass(kind, Wrapper) and kind.declared:
            kind, given = kind.declared, {"inner": kind.wraps, **given}
        known = [name for name, rule in RULES.items() if rule is kind]
        return [_configured(known[0] if known else loading.source_of(kind), kind, given)]
    if len(spec) > MAX_SPEC_LENGTH:
        raise InputError(f"an optimizer is over the limit of {MAX_SPEC_LENGTH} characters")
    check_text("optimizer", spec)
    if match := loading.IN_FILE.fullmatch(spec):
        name, kind = loading.from_file(match["file"], match["name"] or "")
        source = f"{portable(match['file'])}:{name}"
        return [_configured(source, kind, parse_settings(match["settings"] or ""))]
    name, _, text = spec.partition(":")
    if "=" in name:
        raise InputError(f"cannot read {spec!r}; write NAME:KEY=VALUE, as in adam:lr=0.1")
    if "." in name:
        return [
            _configured(name.strip(), loading.from_import_path(name.strip()), parse_settings(text))
        ]
    name = choose("optimizer", name, [*RULES, *GROUPS])
    if name in GROUPS:
        return [_member(member, parse_settings(text)) for member in GROUPS[name]]
    return [_configured(name, RULES[name], parse_settings(text))]


def _label(text: Any) -> str:
    check_text("label", str(text))
    return str(text)


def _member(spec: str, shared: dict[str, Any]) -> Stepper:
    """A member of a group. The group's rate passes over one that has nothing to tune."""
    name, _, own = spec.partition(":")
    given = {k: v for k, v in shared.items() if RULES[name].tuned or simplified(k) != "lr"}
    return _configured(name, RULES[name], parse_settings(own) | given)


def _configured(source: str, kind: Any, given: Mapping[str, Any]) -> Stepper:
    settings, inner = dict(given), None
    label, schedule = settings.pop("label", None), settings.pop("schedule", None)
    stepper = _stepper_for(source, kind)
    own: Collection[str] = ()
    if callable(kind):
        own = kind.parameters if stepper is RuleStepper else inspect.signature(kind).parameters
    look = tuple(
        (LOOKS[key], settings.pop(key)) for key in given if key in LOOKS and key not in own
    )
    size = None if "batch_size" in own else settings.pop("batch_size", None)
    if size is not None and not (type(size) is int and size > 0):
        raise InputError(f"{source}: batch_size must be a whole number from 1 up, not {size!r}")
    if stepper is RuleStepper:
        _check_for_other_rule(kind, settings)
        if "inner" in settings and issubclass(kind, Wrapper):
            (held, *others), usual = _expand(settings.pop("inner")), kind
            if others:
                raise InputError(f"{source} wraps one rule, not a group")
            kind = around(kind, held.kind)
            settings = {kind.inner_names[k]: v for k, v in held.settings.items()} | settings
            schedule = schedule or held.schedule
            bare = replace(held, settings={}, schedule=None, custom_label=None)
            inner = None if kind is usual else bare
    else:
        settings = {key: _class_or_value(value) for key, value in settings.items()}
    checked = stepper.checked(kind, settings)
    return stepper(source, kind, checked, schedule, label, inner=inner, batch_size=size, look=look)


def _check_for_other_rule(kind: type[Rule], settings: Mapping[str, Any]) -> None:
    """What is an option in torch, such as amsgrad=True, is often a rule of its own here."""
    for key in settings.keys() - kind.parameters.keys():
        other = "sgdm" if (kind.name, key) == ("sgd", "momentum") else key.lower()
        if other in RULES:
            raise InputError(f"{kind.name} has no parameter {key!r}; use the optimizer {other}")


def _class_or_value(value: Any) -> Any:
    """A setting such as base_optimizer=torch.optim.SGD names a class."""
    if isinstance(value, str) and (match := loading.IN_FILE.fullmatch(value)):
        return loading.from_file(match["file"], match["name"] or "")[1]
    if isinstance(value, str) and re.fullmatch(r"([a-z_]\w*\.)+[A-Z]\w*", value):
        return loading.from_import_path(value)
    return value


def _stepper_for(source: str, kind: Any) -> Any:
    """Each library is imported only for an optimizer that needs it."""
    if isinstance(kind, type) and issubclass(kind, Rule):
        return RuleStepper
    if isinstance(kind, type) and hasattr(kind, "step") and hasattr(kind, "zero_grad"):
        from trajviz.optimizers.foreign.torch_stepper import TorchStepper

        return TorchStepper
    library = str(getattr(kind, "__module__", "")).partition(".")[0]
    takes = inspect.signature(kind).parameters if inspect.isfunction(kind) else {}
    if library == "scipy" and "method" in takes and "x0" in takes:
        return ScipyStepper
    if library == "optax" or "learning_rate" in list(takes)[:2]:
        from trajviz.optimizers.foreign.optax_stepper import OptaxStepper

        return OptaxStepper
    if len(takes) >= 4 and library != "scipy":
        return FunctionStepper
    raise InputError(
        f"{source} is neither a trajviz.Rule, a torch.optim.Optimizer class, an optax optimizer, "
        "scipy.optimize.minimize nor a function step(x, grad, state, lr)"
    )


def _named(optimizers: list[Stepper]) -> list[Stepper]:
    """Give each a label and a key. They show its rate only where nothing else tells two apart."""

    def names(optimizer: Stepper, with_rate: bool) -> tuple[str, str]:
        if optimizer.custom_label:
            return optimizer.custom_label, optimizer.custom_label
        settings = optimizer.shown_settings.items()
        shown = {k: v for k, v in settings if with_rate or k != optimizer.rate_name}
        shown |= {"schedule": optimizer.schedule} if optimizer.schedule else {}
        shown |= {"batch_size": optimizer.batch_size} if optimizer.batch_size else {}
        title, name = optimizer.names
        if optimizer.source not in RULES and len(namesakes[title.lower()]) > 1:
            title = name = optimizer.source
        if not shown:
            return title, name
        return f"{title} ({joined(shown, ', ')})", f"{name}:{joined(shown, ',')}"

    namesakes = defaultdict(set)
    for optimizer in optimizers:
        namesakes[optimizer.names[0].lower()].add(optimizer.source)
    short = Counter(names(optimizer, False) for optimizer in optimizers)
    seen: Counter[str] = Counter()
    named = []
    for optimizer in optimizers:
        with_rate = short[names(optimizer, False)] > 1 and not optimizer.custom_label
        label, key = names(optimizer, with_rate)
        optimizer = replace(optimizer, label_has_rate=with_rate and not optimizer.lacks_rate)
        seen[key] += 1
        suffix = f" #{seen[key]}" if seen[key] > 1 else ""
        named.append(replace(optimizer, label=label + suffix, key=key + suffix))
    return named
