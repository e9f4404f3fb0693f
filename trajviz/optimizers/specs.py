"""From what users write, such as `adam:lr=0.1` or `my_rule.py:MyRule`, to optimizers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from trajviz.config.record import check_text
from trajviz.errors import InputError, choose, simplified
from trajviz.optimizers import loading
from trajviz.optimizers.registry import GROUPS, RULES
from trajviz.optimizers.rule import Rule
from trajviz.optimizers.settings import joined, parse_settings
from trajviz.optimizers.stepper import RuleStepper, Stepper

MAX_OPTIMIZERS = 200
MAX_SPEC_LENGTH = 1000

_FILE = re.compile(
    r"(?P<file>[^=]+?\.py)(?::(?P<name>\w+)(?=:|$))?(?::(?P<settings>.*))?", re.DOTALL
)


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
    return isinstance(spec, str) and bool(_FILE.fullmatch(spec) or "." in spec.partition(":")[0])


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
    if isinstance(spec, list | tuple):
        return [optimizer for item in spec for optimizer in _expand(item)]
    if isinstance(spec, Rule):
        return [_configured(_source_of(type(spec)), type(spec), spec.given)]
    if isinstance(spec, type):
        return [_configured(_source_of(spec), spec, {})]
    if hasattr(spec, "func") and hasattr(spec, "keywords"):  # A functools.partial of a class.
        return [_configured(_source_of(spec.func), spec.func, spec.keywords)]
    if not isinstance(spec, str):
        raise InputError(f"an optimizer is a name, a class or a rule, not {spec!r:.60}")
    if len(spec) > MAX_SPEC_LENGTH:
        raise InputError(f"an optimizer is over the limit of {MAX_SPEC_LENGTH} characters")
    check_text("optimizer", spec)
    if match := _FILE.fullmatch(spec):
        kind = loading.from_file(match["file"], match["name"] or "")
        source = f"{portable(match['file'])}:{match['name'] or kind.__name__}"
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
        members = [member + ("," if ":" in member else ":") + text for member in GROUPS[name]]
        return _expand(members)
    return [_configured(name, RULES[name], parse_settings(text))]


def _configured(source: str, kind: Any, given: Mapping[str, Any]) -> Stepper:
    settings = dict(given)
    label, schedule = settings.pop("label", None), settings.pop("schedule", None)
    stepper = _stepper_for(source, kind)
    return stepper(source, kind, stepper.checked(kind, settings), schedule, label)


def _stepper_for(source: str, kind: Any) -> type[Stepper]:
    if isinstance(kind, type) and issubclass(kind, Rule):
        return RuleStepper
    if isinstance(kind, type) and hasattr(kind, "step") and hasattr(kind, "zero_grad"):
        from trajviz.optimizers.torch_stepper import TorchStepper

        return TorchStepper
    raise InputError(f"{source} is neither a trajviz.Rule nor a torch.optim.Optimizer")


def _source_of(kind: type) -> str:
    if kind in RULES.values():
        return next(name for name, rule in RULES.items() if rule is kind)
    if file := loading.file_of(kind):
        return f"{Path(file).name}:{kind.__name__}"
    return f"{kind.__module__}.{kind.__name__}"


def portable(path: str) -> str:
    """The path as saved files may hold it: one that leaves the folder could name its owner."""
    pure = PurePath(path)
    return pure.name if pure.anchor or ".." in pure.parts or path[0] == "~" else pure.as_posix()


def _named(optimizers: list[Stepper]) -> list[Stepper]:
    """Give each a label and a key. They show its rate only where nothing else tells two apart."""

    def names(optimizer: Stepper, with_rate: bool) -> tuple[str, str]:
        if optimizer.custom_label:
            return optimizer.custom_label, optimizer.custom_label
        settings = optimizer.settings.items()
        shown = {k: v for k, v in settings if with_rate or k != optimizer.rate_name}
        shown |= {"schedule": optimizer.schedule} if optimizer.schedule else {}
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
