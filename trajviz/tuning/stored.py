"""The tuning loop of every command, and the values that it leaves in the experiment."""

import hashlib
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

from trajviz.config import Appearance, SurfaceExperiment
from trajviz.config.base import Tuned
from trajviz.config.paths import OnSurface
from trajviz.engine import pace, threads
from trajviz.engine.identity import fingerprint
from trajviz.engine.task import Task
from trajviz.errors import Caution, InputError
from trajviz.io.tables import listed
from trajviz.optimizers.settings import joined, parse_settings
from trajviz.optimizers.specs import Spec
from trajviz.optimizers.stepper import Stepper

Kind = TypeVar("Kind", bound=SurfaceExperiment)
Settings = dict[str, float]
Found = list[list[Settings]]


class Search(NamedTuple):
    task: Task
    optimizer: Stepper
    run: Callable[[], list[Settings]] | None
    """Gives the settings that it finds, the best first. None if nothing is left to tune."""
    work: pace.Work | None = None


Longer = Callable[[Found], Mapping[int, Search]]


@dataclass(frozen=True)
class Tuning(Generic[Kind]):
    experiment: Kind
    """As it is saved, with the values in it."""
    searches: Sequence[Search]
    found: Found
    """For each search. With nothing to tune, it is one empty setting."""

    @classmethod
    def of(
        cls,
        experiment: Kind,
        optimizers: Sequence[Stepper],
        searches: Sequence[Search],
        method: Callable[[], str],
        afterwards: Sequence[pace.Work] = (),
        longer: Longer = lambda _: {},
    ) -> "Tuning[Kind]":
        """Run the searches, unless the experiment holds their values from the same question.

        The time that they and the work `afterwards` will take is announced, if it is long.
        `longer` sees what they found, and gives searches that are to replace some of them.
        """
        experiment = experiment.replace(optimizers=list(map(Spec.of, optimizers)))
        stored = experiment.tuned
        if stored and stored.digest not in ("", _digest(experiment, searches, stored.values)):
            message = (
                "the experiment has changed, so it is tuned again; fix a rate with NAME:lr=VALUE"
            )
            warnings.warn(message, Caution, stacklevel=2)
            stored = None
        wanted = experiment.tune != "off" and not stored
        pace.announce([*(s.work for s in searches if s.work and wanted), *afterwards])
        if stored:
            texts, how = stored.values, stored.method
            if len(texts) != len(searches):
                raise InputError("the tuned values do not match the optimizers; delete [tuned]")
        else:
            results = _found(searches, longer) if wanted else [[{}] for _ in searches]
            texts = tuple("; ".join(map(joined, result)) for result in results)
            how = method() if any(texts) else ""
        if not any(texts):
            stored = None
        elif not (stored and stored.digest):
            stored = Tuned(values=texts, method=how, digest=_digest(experiment, searches, texts))
        found = [list(map(parse_settings, text.split(";"))) for text in texts]
        return cls(experiment.replace(tuned=stored), searches, found)

    @property
    def optimizers(self) -> list[Stepper]:
        """For each search, its optimizer with the best setting."""
        return [s.optimizer.setting(**f[0]) for s, f in zip(self.searches, self.found, strict=True)]

    @property
    def names(self) -> list[str]:
        """The parameters that were tuned for any optimizer."""
        return list(dict.fromkeys(name for found in self.found for name in found[0]))

    @property
    def further(self) -> list[str]:
        """For each search, the values that it tuned besides the rate."""
        return [
            joined({k: v for k, v in found[0].items() if k != search.optimizer.rate_name}, ", ")
            for search, found in zip(self.searches, self.found, strict=True)
        ]

    def __str__(self) -> str:
        """What was tuned and how, and who was left as given."""
        pairs = list(zip((search.optimizer for search in self.searches), self.found, strict=True))
        others = {name: None for o, found in pairs for name in found[0] if name != o.rate_name}
        tuned_for = {o.label for o, found in pairs if o.rate_name in found[0]}
        given = {o.label: None for o, _ in pairs if o.rate_name and o.label not in tuned_for}
        rateless = {o.label: None for o, found in pairs if not (o.rate_name or found[0])}
        clauses = []
        if tuned := self.experiment.tuned:
            clauses.append(f"{listed([*['Rates'] * bool(tuned_for), *others])} tuned")
            clauses[0] += f" ({tuned.method})" if tuned.method else ""
            clauses += [f"given for {', '.join(given)}"] if given and tuned_for else []
        elif given:
            clauses.append("Rates not tuned")
        clauses += [f"nothing to tune in {', '.join(rateless)}"] if rateless else []
        text = "; ".join(clauses)
        return f"{text[:1].upper()}{text[1:]}. {self.remarks}".strip()

    @property
    def remarks(self) -> str:
        optimizers = {search.optimizer.label: search.optimizer for search in self.searches}
        return " ".join(
            f"{k} runs {listed(o.remarks)}." for k, o in optimizers.items() if o.remarks
        )

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {
            "searches": [search._replace(run=None, work=None) for search in self.searches]
        }


def _found(searches: Sequence[Search], longer: Longer) -> Found:
    def results(some: Sequence[Search]) -> Found:
        return list(threads.mapped(lambda s: s.run() if s.run else [{}], some, "tuning"))

    found = results(searches)
    again = longer(found)
    for index, result in zip(again, results([*again.values()]), strict=True):
        found[index] = result
    return found


def _placeless(value: Any) -> Any:
    """Without the paths of data and code. They count by what they compute, wherever they lie."""
    if isinstance(value, dict):
        return {
            k: _placeless(v) for k, v in value.items() if k not in ("data", "function", "gradient")
        }
    if isinstance(value, list):
        return list(map(_placeless, value))
    return re.sub(r"^[^=]*/(?=[^/]*\.py)", "", value) if isinstance(value, str) else value


def _digest(experiment: SurfaceExperiment, searches: Sequence[Search], texts: Sequence[str]) -> str:
    """A hash of the values and of all that they depend on, which leaves out how a figure looks."""
    if isinstance(experiment, OnSurface):
        relevant = OnSurface.fields().keys() - {"view", "start"}
        starts = [start for search in searches[:1] for start in search.task.starts]
    else:
        relevant, starts = experiment.fields().keys() - Appearance.fields().keys(), []
    unstyled = [str(replace(spec.optimizer, look=())) for spec in experiment.optimizers]
    table = _placeless(experiment.to_table() | {"optimizers": unstyled})
    question = [(name, table.get(name)) for name in sorted(relevant - {"tuned", "candidates"})]
    formulas = list(dict.fromkeys(search.task.surface.function.identity for search in searches))
    rules = [
        fingerprint(o, experiment.steps)
        for o in {s.optimizer.key: s.optimizer for s in searches}.values()
    ]
    set_values = [(name, value) for name, value in question if value is not None]
    facts = set_values, starts, formulas, rules, list(texts)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
