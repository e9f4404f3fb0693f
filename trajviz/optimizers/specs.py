"""From what users write, such as `adam:lr=0.1` or `my_rule.py:MyRule`, to optimizers."""

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from trajviz.config.record import check_text
from trajviz.errors import InputError, choose, simplified
from trajviz.optimizers import loading
from trajviz.optimizers.registry import GROUPS, RULES
from trajviz.optimizers.rule import Rule
from trajviz.optimizers.settings import joined, parse_settings

MAX_OPTIMIZERS = 200
MAX_SPEC_LENGTH = 1000

_FILE = re.compile(
    r"(?P<file>[^=]+?\.py)(?::(?P<name>\w+)(?=:|$))?(?::(?P<settings>.*))?", re.DOTALL
)


@dataclass(frozen=True)
class Optimizer:
    """A rule or a foreign torch class, with the user's settings and the names that it goes by."""

    source: str
    """How to name the class again: `adam`, `my_rule.py:MyRule` or `torch.optim.LBFGS`."""
    kind: Any
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The parameters that were given."""
    schedule: str | None = None
    custom_label: str | None = None
    label: str = ""
    """Its name in figures and tables."""
    key: str = ""
    """Its name in data files. Both names are unique within an experiment."""

    @property
    def foreign(self) -> bool:
        return not issubclass(self.kind, Rule)

    @property
    def rule(self) -> Rule:
        if self.foreign:
            raise InputError(
                f"{self.source} is a torch class, and only trajviz rules can be traced"
            )
        return self.kind(**self.settings)

    @property
    def tuned(self) -> str:
        """The parameter that tuning chooses."""
        return "lr" if self.foreign else self.kind.tuned

    @property
    def values(self) -> dict[str, Any]:
        """Every parameter: the given ones over the defaults."""
        if not self.foreign:
            return self.rule.values
        parameters = _keywords(self.kind).values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        return defaults | dict(self.settings)

    @property
    def rate(self) -> float | None:
        return self.values.get(self.tuned)

    @property
    def rate_text(self) -> str:
        return "" if self.rate is None else f"{self.tuned} {self.rate:.12g}".replace("e-0", "e-")

    @property
    def rated_label(self) -> str:
        """The label with the rate, unless it shows that already."""
        shown = not self.rate_text or f"{self.tuned}=" in self.label
        return self.label if shown else f"{self.label}, {self.rate_text}"

    @property
    def needs_tuning(self) -> bool:
        takes_it = not self.foreign or "lr" in _keywords(self.kind)
        return takes_it and self.tuned not in self.settings

    @property
    def has_momentum(self) -> bool:
        if self.foreign:
            return any(self.values.get(name) for name in ("momentum", "betas", "beta1"))
        return self.rule.has_momentum

    def setting(self, **values: Any) -> "Optimizer":
        return replace(self, settings={**self.settings, **values})

    def __str__(self) -> str:
        """Text that `resolve` reads back as this optimizer."""
        extras = {"schedule": self.schedule, "label": self.custom_label}
        settings = {**self.settings, **{k: v for k, v in extras.items() if v is not None}}
        return ":".join(filter(None, [self.source, joined(settings, ",")]))


class Spec(str):
    """An optimizer's text that remembers it, since a class from a notebook has no file to load."""

    optimizer: Optimizer

    @classmethod
    def of(cls, optimizer: Optimizer) -> "Spec":
        spec = cls(optimizer)
        spec.optimizer = optimizer
        return spec


def resolve(specs: Iterable[Any]) -> list[Optimizer]:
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


def _expand(spec: Any) -> list[Optimizer]:
    if isinstance(spec, Optimizer | Spec):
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


def _configured(source: str, kind: Any, given: Mapping[str, Any]) -> Optimizer:
    settings = dict(given)
    label, schedule = settings.pop("label", None), settings.pop("schedule", None)
    if isinstance(kind, type) and issubclass(kind, Rule):
        rule = kind(**settings)
        if kind not in RULES.values():
            loading.verify(rule)
        return Optimizer(source, kind, rule.given, schedule, label)
    if not (isinstance(kind, type) and hasattr(kind, "step") and hasattr(kind, "zero_grad")):
        raise InputError(f"{source} is neither a trajviz.Rule nor a torch.optim.Optimizer")
    # Many classes swallow any keyword, so a misspelt one would otherwise pass unnoticed.
    if "lr" in (known := _keywords(kind)):
        settings = {choose(f"{kind.__name__} parameter", k, known): v for k, v in settings.items()}
    return Optimizer(source, kind, settings, schedule, label)


def _keywords(kind: type) -> dict[str, inspect.Parameter]:
    """The settings that a torch class takes, with those that it passes on to its bases."""
    found: dict[str, inspect.Parameter] = {}
    for base in (base for base in kind.__mro__[:-1] if "__init__" in vars(base)):
        parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[2:]
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        found = {p.name: p for p in named if p.name != "defaults"} | found
        if len(named) == len(parameters):
            break
    return found


def _source_of(kind: type) -> str:
    if kind in RULES.values():
        return next(name for name, rule in RULES.items() if rule is kind)
    file = getattr(inspect.getmodule(kind), "__file__", None)
    if file and (kind.__module__ == "__main__" or kind.__module__.startswith("_trajviz_")):
        return f"{Path(file).name}:{kind.__name__}"
    return f"{kind.__module__}.{kind.__name__}"


def portable(path: str) -> str:
    """The path as saved files may hold it: one that leaves the folder could name its owner."""
    pure = PurePath(path)
    return pure.name if pure.anchor or ".." in pure.parts or path[0] == "~" else pure.as_posix()


def _named(optimizers: list[Optimizer]) -> list[Optimizer]:
    """Give each a label and a key. They show its rate only where nothing else tells two apart."""

    def names(optimizer: Optimizer, with_rate: bool) -> tuple[str, str]:
        if optimizer.custom_label:
            return optimizer.custom_label, optimizer.custom_label
        shown = {k: v for k, v in optimizer.settings.items() if with_rate or k != optimizer.tuned}
        shown |= {"schedule": optimizer.schedule} if optimizer.schedule else {}
        kind = optimizer.kind
        title, name = (kind.__name__,) * 2 if optimizer.foreign else (kind.title, kind.name)
        if optimizer.foreign and any(o.kind is not kind for o in namesakes[title.lower()]):
            title = name = optimizer.source
        if not shown:
            return title, name
        return f"{title} ({joined(shown, ', ')})", f"{name}:{joined(shown, ',')}"

    namesakes: dict[str, list[Optimizer]] = {}
    for optimizer in optimizers:
        namesakes.setdefault(optimizer.kind.__name__.lower(), []).append(optimizer)
    short = Counter(names(optimizer, False) for optimizer in optimizers)
    seen: Counter[str] = Counter()
    named = []
    for optimizer in optimizers:
        label, key = names(optimizer, short[names(optimizer, False)] > 1)
        seen[key] += 1
        suffix = f" #{seen[key]}" if seen[key] > 1 else ""
        named.append(replace(optimizer, label=label + suffix, key=key + suffix))
    return named
