"""`train`: the runs of a task, as tables, data files and figures."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from trajviz.analyses.report import Report
from trajviz.config import Train
from trajviz.config.base import PICTURES, TABLES
from trajviz.engine.schedules import Schedule
from trajviz.errors import InputError
from trajviz.io import files
from trajviz.io.tables import Table, to_csv
from trajviz.optimizers import specs
from trajviz.optimizers.stepper import Stepper
from trajviz.plotting.figure import RecipeFigure
from trajviz.plotting.layout import Layout
from trajviz.torch import devices
from trajviz.torch.choosing import built, runnable
from trajviz.torch.replay import RandomState
from trajviz.torch.task import TrainingTask
from trajviz.training import drawing, presets, ranks, tabulating, tasks
from trajviz.training.checkpoints import Checkpoints
from trajviz.training.loop import REMOVED, Job
from trajviz.training.runs import JobRunner, TrainedRun
from trajviz.training.tuning import RATES, RateSearch

_BAR: dict[str, Any] = dict(leave=False, mininterval=0.5, delay=1)
_UNTUNED = {
    "published": "the paper's settings",
    "given": "rate as given",
    "default": "the default rate",
}


class Training(Report[Train]):
    """It trains when first asked for a result. `save(folder)` does so with checkpoints."""

    def __init__(self, experiment: Train) -> None:
        self.device = devices.named(experiment.device)
        named = runnable(experiment.optimizers) if experiment.optimizers else None
        self.task = task = tasks.ready(_task(experiment), self.device, experiment.limit)
        optimizers, self.notes = named or runnable(task.optimizers)
        self._optimizers = [
            replace(tasks.configured(task, o), schedule=o.schedule or experiment.schedule)
            for o in optimizers
        ]
        self.origins = {
            given.key: _origin(given, configured, experiment)
            for given, configured in zip(optimizers, self._optimizers, strict=True)
        }
        """Where the rate of each optimizer comes from."""
        self.tuning = RateSearch(task) if "tuned" in self.origins.values() else None
        for optimizer in self._optimizers:
            built(optimizer, [torch.zeros(2, 2)])
            if optimizer.batch_size:
                raise InputError("all optimizers train on the same batches; use --batch-size")
            if optimizer.schedule:
                Schedule.parse(optimizer.schedule)
        if experiment.stability and (task.train.is_text or len(task.train) <= 2 * max(REMOVED)):
            raise InputError(f"stability needs more than {2 * max(REMOVED)} separate samples")
        if experiment.landscape and task.epochs * task.train.steps(task.batch_size) < 2:
            raise InputError("a landscape needs at least two steps; add epochs")
        data = Path(experiment.data or "/")
        portable = None if data.anchor or ".." in data.parts else experiment.data
        super().__init__(
            experiment.replace(
                optimizers=list(map(specs.Spec.of, optimizers)), task=task.name, data=portable
            )
        )
        self.seeds = range(experiment.seed, experiment.seed + experiment.seeds)
        self._runs: list[TrainedRun] = []

    @property
    def subject(self) -> str:
        return self.task.name

    @property
    def optimizers(self) -> list[Stepper]:
        """With their rates, so asking for them trains."""
        self.run()
        return self._optimizers

    @property
    def leads(self) -> bool:
        return ranks.place()[0] == 0

    def run(self, folder: files.PathLike | None = None) -> list[TrainedRun]:
        """Every run. Those that are not finished in `folder` are trained, or trained on, now."""
        if self._runs:
            return self._runs
        task, (rank, processes) = self.task, ranks.place()
        unrated = [self._job(o) for o in self._optimizers if self.origins[o.key] == "tuned"]
        total = len(self._jobs()) * task.epochs * task.train.steps(task.batch_size)
        total += len(unrated) * self.tuning.steps if self.tuning else 0
        hidden = True if rank else None
        # With cuDNN's own noise, a stability plot would show that and not the missing samples.
        exact = torch.backends.cudnn.flags(enabled=True, deterministic=True)
        with (
            tqdm(total=total // processes, unit="step", disable=hidden, **_BAR) as bar,
            RandomState([self.device]).replayed(),
            exact if self.experiment.stability else nullcontext(),
        ):
            store = Checkpoints(Path(folder) / "checkpoints", task) if folder else None
            runner = JobRunner(self.device, store, bar)
            if self.tuning:
                tuned = {o.key: o for o in self.tuning.best(unrated, runner)}
                self._optimizers = [tuned.get(o.key, o) for o in self._optimizers]
            self._runs = runner.completed(task, self._jobs())
        return self._runs

    def runs_of(self, optimizer: Stepper, removed: int = 0) -> list[TrainedRun]:
        """One run for each seed."""
        return [r for r in self.run() if (r.job.optimizer, r.job.removed) == (optimizer, removed)]

    def curves(self, optimizer: Stepper, measure: str, removed: int = 0) -> np.ndarray:
        """Shape (seeds, epochs), with NaN from a divergence on."""
        runs = self.runs_of(optimizer, removed)
        return np.array([run.curve(measure, self.task.epochs) for run in runs])

    def differences(self, optimizer: Stepper, measure: str, removed: int) -> np.ndarray:
        return self.curves(optimizer, measure, removed) - self.curves(optimizer, measure)

    def outcome(self, optimizer: Stepper) -> str:
        runs = self.runs_of(optimizer)
        failed = sum(run.history.diverged_at is not None for run in runs)
        several = failed and len(runs) > 1
        return (
            f"diverged with {failed} of {len(runs)} seeds" if several else runs[0].history.outcome
        )

    @property
    def score(self) -> str:
        """The measure that ranks the optimizers."""
        if self.task.train.is_text:
            return "test_perplexity"
        epochs = [epoch for run in self.run() for epoch in run.history.epochs]
        return "test_loss" if epochs and "test_accuracy" not in epochs[0] else "test_accuracy"

    def records(self) -> list[dict[str, Any]]:
        return tabulating.summary(self)

    def table(self) -> Table:
        return tabulating.table(self)

    def description(self) -> str:
        settings = "; ".join(map(str, self.optimizers))
        return f"{self.method()} Values other than the defaults: {settings}."

    def method(self, *, one_seed: bool = False) -> str:
        task, seeds = self.task, 1 if one_seed else len(self.seeds)
        size = f"{len(task.train):,} training {'tokens' if task.train.is_text else 'samples'}"
        spread = f" Means over {seeds} seeds, with their range." if seeds > 1 else ""
        hardware = ", ".join(dict.fromkeys(run.history.device for run in self.run()))
        epochs = f"{task.epochs} epoch{'s' * (task.epochs > 1)}"
        return (
            f"{task.name}: {size}, {epochs}, batches of {task.batch_size}, on {hardware}. "
            f"{self._rates()}{spread}"
        )

    def _rates(self) -> str:
        """Where they come from."""
        sentences = [str(self.tuning)] if self.tuning else []
        for origin, meaning in _UNTUNED.items():
            named = [o.label for o in self.optimizers if self.origins[o.key] == origin]
            if named:
                whose = "All" if len(named) == len(self.origins) else ", ".join(named)
                sentences.append(f"{whose}: {meaning}, not tuned.")
        for o in self.optimizers:
            if self.origins[o.key] == "tuned" and o.rate in (RATES[0], RATES[-1]):
                sentences.append(f"{o.label} may do better outside that range.")
        return " ".join(sentences)

    def draw(self, layout: Layout) -> None:
        drawing.curves(self, layout)

    def stability_figure(self) -> RecipeFigure:
        return self._picture("stability", drawing.stability)

    def landscape_figure(self) -> RecipeFigure:
        return self._picture("landscape", drawing.landscapes)

    def save(self, path: files.PathLike) -> None:
        """Write everything into a folder; or one file, if `path` has a known suffix."""
        if (kind := files.suffix_of(path)) in (*PICTURES, *TABLES):
            files.check_output(path, [kind])
            self.run(None)
            write: Callable[[files.PathLike], None] = partial(self.write, kind=kind)
        elif kind == "toml":
            write = super().save
        else:
            self.run(path)
            write = self._write_folder
        if self.leads:
            write(path)

    def _write_folder(self, path: files.PathLike) -> None:
        folder = files.make_folder(path)
        files.write(folder / "experiment.toml", self.recipe)
        files.write(folder / "summary.csv", self.to_csv())
        if self.tuning:
            files.write(folder / "tuning.csv", to_csv(*tabulating.trials(self.tuning)))
        parts = {"curves": (tabulating.curves, self.figure)}
        if self.experiment.stability:
            parts["stability"] = tabulating.stability, self.stability_figure
        if self.experiment.landscape:
            parts["landscape"] = tabulating.landscapes, self.landscape_figure
        for name, (rows, _) in parts.items():
            files.write(folder / f"{name}.csv", to_csv(*rows(self)))
        for name, (_, figure) in parts.items():
            picture = figure()
            for kind in ("png", "pdf"):
                picture.savefig(folder / f"{name}.{kind}")

    def _job(self, optimizer: Stepper) -> Job:
        return Job(optimizer, self.experiment.seed, fused=self.experiment.fused)

    def _jobs(self) -> list[Job]:
        experiment = self.experiment
        snapshots = experiment.snapshots if experiment.landscape else 0
        return [
            replace(
                self._job(optimizer),
                seed=seed,
                removed=removed,
                snapshots=snapshots * (seed == experiment.seed and not removed),
            )
            for removed in (0, *(REMOVED if experiment.stability else ()))
            for seed in self.seeds
            for optimizer in self._optimizers
        ]

    def _picture(self, option: str, draw: Callable[["Training", Layout], None]) -> RecipeFigure:
        if not getattr(self.experiment, option):
            raise InputError(f"this figure needs a training with {option}=True")
        with self.style.applied():
            draw(self, layout := self.layout())
            return layout.finish()


def _origin(given: Stepper, configured: Stepper, experiment: Train) -> str:
    if not given.lacks_rate:
        return "given" if given.rate_name else ""
    if not configured.lacks_rate:
        return "published" if isinstance(experiment.task, str) else "given"
    return "tuned" if experiment.tune == "best" else "default"


def _task(experiment: Train) -> TrainingTask:
    task, folder = experiment.task, Path(experiment.data).expanduser() if experiment.data else None
    if folder and not folder.is_dir():
        raise InputError(f"cannot read the data: {experiment.data} is not a folder")
    if isinstance(task, str):
        task = presets.load(task, folder)
    if not isinstance(task, TrainingTask):
        raise InputError(f"a task is a name or a trajviz.torch.Task, not {task!r:.60}")
    changes = {key: getattr(experiment, key) for key in ("epochs", "batch_size", "clip")}
    return replace(task, **{key: value for key, value in changes.items() if value})
