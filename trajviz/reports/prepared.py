"""The opening that commands on one surface share: its task, and optimizers with their rates."""

import hashlib
import warnings
from dataclasses import dataclass
from typing import Any

from trajviz.engine.step import Task
from trajviz.errors import Caution
from trajviz.experiments.paths import OnSurface, Tuned
from trajviz.optimizers.specs import Optimizer
from trajviz.progress import tracked
from trajviz.studies import setup, tuning


def saved_form(experiment: Any, optimizers: list[Optimizer], **changes: Any) -> Any:
    """The experiment with classes, groups and paths replaced by text that any reader can use."""
    return experiment.replace(optimizers=[str(optimizer) for optimizer in optimizers], **changes)


def point_text(point: tuple[float, float]) -> str:
    return f"({point[0]:.6g}, {point[1]:.6g})"


def goal_text(task: Task) -> str:
    surface = task.surface
    return f"{surface.goal}, {surface.minimum:.6g}"


@dataclass(frozen=True)
class Prepared:
    experiment: Any
    task: Task
    optimizers: list[Optimizer]
    """With their rates set."""
    tuned: list[bool]
    choices: list[tuning.Choice | None]

    def tuning_text(self) -> str:
        """Which policy and budget chose the rates."""
        tuned = [o for o, was in zip(self.optimizers, self.tuned, strict=True) if was]
        if not tuned:
            return "Rates not tuned."
        given = [o.label for o in self.optimizers if o not in tuned and o.rate is not None]
        budgets = [f"{tuning.RATES} rates each"] if not all(o.foreign for o in tuned) else []
        if any(optimizer.foreign for optimizer in tuned):
            budgets.append(f"{tuning.FOREIGN_RATES} rates per torch class")
        seeds = f", on {tuning.SEEDS} other seeds" if self.task.noise else ""
        others = f"; given for {', '.join(given)}" if given else ""
        return f"Rates tuned ({self.experiment.tune}, {', '.join(budgets)}{seeds}){others}."


def prepare(experiment: OnSurface, default: str = "default", *, tune: bool = True) -> Prepared:
    surface = setup.portable(experiment.surface)
    task = setup.make_task(surface, experiment, experiment.start, experiment.view)
    optimizers = setup.make_optimizers(experiment.optimizers, task, default)
    experiment = saved_form(experiment, optimizers, surface=surface)
    wanted = [tune and experiment.tune != "off" and o.needs_tuning for o in optimizers]
    pending = [optimizer for optimizer, want in zip(optimizers, wanted, strict=True) if want]
    rates = _remembered(experiment) if pending else ()
    found: list[tuning.Choice] = []
    if rates is None:
        found = [
            tuning.tune(task, o, experiment.tune, experiment.seed)
            for o in tracked(pending, "tuning")
        ]
        rates = tuple(choice.rate for choice in found)
    record = Tuned(values=rates, digest=_digest(experiment, rates)) if pending else None
    values, choices = iter(rates), iter(found)
    return Prepared(
        experiment.replace(tuned=record),
        task,
        [
            o.setting(**{o.tuned: next(values)}) if w else o
            for o, w in zip(optimizers, wanted, strict=True)
        ],
        wanted,
        [next(choices, None) if want else None for want in wanted],
    )


def _remembered(experiment: OnSurface) -> tuple[float, ...] | None:
    tuned = experiment.tuned
    if tuned and tuned.digest != _digest(experiment, tuned.values):
        message = "the experiment was edited, so its rates are tuned again; fix one with NAME:lr="
        warnings.warn(message, Caution, stacklevel=2)
        return None
    return tuned.values if tuned else None


def _digest(experiment: OnSurface, rates: tuple[float, ...]) -> str:
    """Stored rates are called tuned only while the settings that they were tuned for stand."""
    relevant = OnSurface.fields().keys() - {"tuned"}
    settings = sorted(item for item in experiment.to_table().items() if item[0] in relevant)
    return hashlib.sha256(repr((settings, rates)).encode()).hexdigest()[:12]
