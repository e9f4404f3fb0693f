"""The opening that commands share: a task, and optimizers with their tuned values."""

import hashlib
import inspect
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from trajviz.config import Appearance
from trajviz.config.paths import OnSurface, Tuned
from trajviz.engine.step import Task
from trajviz.errors import Caution, InputError
from trajviz.optimizers import RULES, specs
from trajviz.optimizers.settings import joined, parse_settings, written
from trajviz.optimizers.specs import Optimizer
from trajviz.progress import tracked
from trajviz.studies import locating, setup, tuning
from trajviz.studies.runs import Runs, follow, judge

Settings = dict[str, float]


def saved_form(experiment: Any, optimizers: Sequence[Optimizer], **changes: Any) -> Any:
    """The experiment with classes, groups and paths replaced by text that any reader can use."""
    return experiment.replace(optimizers=list(map(specs.Spec.of, optimizers)), **changes)


def point_text(point: Iterable[float]) -> str:
    return "({:.6g}, {:.6g})".format(*point)


def goal_text(task: Task) -> str:
    surface = task.surface
    name = "" if surface.name == surface.formula else f"{surface.name}: "
    return f"{name}f(x, y) = {surface.formula}; f* is {surface.goal}, {surface.minimum:.6g}"


def settings_text(optimizers: Iterable[Optimizer]) -> str:
    """Every hyperparameter of every optimizer, for a caption."""

    def listed(optimizer: Optimizer) -> str:
        values = optimizer.values.items()
        return ", ".join(
            f"{k.replace('_', ' ')} = {written(v)}" for k, v in values if v is not None
        )

    return " ".join(f"{optimizer.label}: {listed(optimizer)}." for optimizer in optimizers)


def remembering(
    experiment: Any,
    jobs: Sequence[Callable[[], Settings] | None],
    tasks: Sequence[Task],
    relevant: Iterable[str] = (),
) -> tuple[Any, list[Settings]]:
    """What each tuning job gives, and the experiment with that stored in it.

    Stored values are reused while the surfaces, the code of users' rules and the `relevant` fields
    (by default all but the look) stand.
    """
    names = {*(relevant or experiment.fields().keys() - Appearance.fields().keys())} - {"tuned"}
    table = sorted(item for item in experiment.to_table().items() if item[0] in names)

    table += [(task.surface.formula, task.surface.start) for task in tasks if task.surface.known]
    table += [(o.source, _own_code(o)) for o in specs.resolve(experiment.optimizers)]

    def record(texts: Sequence[str]) -> Tuned:
        digest = hashlib.sha256(repr((table, list(texts))).encode()).hexdigest()
        return Tuned(values=tuple(texts), digest=digest[:12])

    stored = experiment.tuned
    if stored and stored == record(stored.values):
        if len(stored.values) != len(jobs):
            raise InputError("the tuned values do not match the optimizers; delete [tuned]")
        return experiment, [parse_settings(text) for text in stored.values]
    if stored:
        message = "the experiment has changed, so it is tuned again; fix a rate with NAME:lr=VALUE"
        warnings.warn(message, Caution, stacklevel=2)
    found = [job() if job else {} for job in tracked(jobs, "tuning")]
    texts = [joined(settings) for settings in found]
    return experiment.replace(tuned=record(texts) if any(found) else None), found


def _own_code(optimizer: Optimizer) -> str:
    if optimizer.foreign or optimizer.source in RULES:
        return ""
    try:
        return inspect.getsource(optimizer.kind)
    except (OSError, TypeError):  # Typed at a prompt, so no recipe could load it either.
        return ""


def tuning_text(optimizers: Sequence[Optimizer], tuned: Sequence[bool], how: str) -> str:
    if not any(tuned):
        return "Rates not tuned."
    given = [o.label for o, was in zip(optimizers, tuned, strict=True) if not was and o.rate]
    return f"Rates tuned ({how}){'; given for ' * bool(given)}{', '.join(given)}."


@dataclass(frozen=True)
class Prepared:
    experiment: Any
    task: Task
    optimizers: list[Optimizer]
    """With their rates set."""
    tuned: list[bool]
    choices: list[tuning.Choice | None]
    """What tuning found, where it was done just now."""

    def runs(self, index: int, seeds: Sequence[int]) -> Runs:
        """One optimizer's paths, taken from tuning where that has already computed them."""
        optimizer, choice = self.optimizers[index], self.choices[index]
        if choice and choice.path is not None:
            trajectories = [judge(self.task, choice.path, seeds[0])]
        else:
            trajectories = follow(self.task, optimizer, seeds)
        return Runs(optimizer.label, optimizer.key, trajectories, optimizer, choice)

    def tuning_text(self) -> str:
        """Which policy and budget chose the rates."""
        kinds = {o.foreign for o, was in zip(self.optimizers, self.tuned, strict=True) if was}
        policy = self.experiment.tune
        parts: list[Any] = [
            policy,
            False in kinds and f"{tuning.budget(policy, foreign=False)} rates each",
            True in kinds and f"{tuning.budget(policy, foreign=True)} rates per torch class",
            bool(self.task.noise) and f"on {tuning.SEEDS} other seeds",
        ]
        return tuning_text(self.optimizers, self.tuned, ", ".join(filter(None, parts)))


def prepare(experiment: OnSurface, *, traced: bool = False) -> Prepared:
    """The task and the optimizers of an experiment on one surface, tuned from its start."""
    surface = locating.portable(experiment.surface)
    task = setup.make_task(surface, experiment, experiment.start, experiment.view)
    optimizers = setup.make_optimizers(experiment.optimizers, task, traced=traced)
    choices: list[tuning.Choice | None] = [None] * len(optimizers)

    def tune(index: int) -> Settings:
        choice = choices[index] = tuning.tune(
            task, optimizers[index], experiment.tune, experiment.seed
        )
        return {optimizers[index].tuned: choice.rate}

    jobs = [
        partial(tune, index) if experiment.tune != "off" and optimizer.needs_tuning else None
        for index, optimizer in enumerate(optimizers)
    ]
    saved = saved_form(experiment, optimizers, surface=surface)
    saved, found = remembering(saved, jobs, [task], OnSurface.fields())
    tuned = [o.setting(**settings) for o, settings in zip(optimizers, found, strict=True)]
    return Prepared(saved, task, tuned, list(map(bool, found)), choices)
