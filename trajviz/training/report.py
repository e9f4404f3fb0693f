"""`train`: the runs of a task, as tables, data files and figures."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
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
from trajviz.training import drawing, presets, tabulating, tasks
from trajviz.training.loop import REMOVED, Job
from trajviz.training.runs import TrainedRun, completed


class Training(Report[Train]):
    """It trains when first asked for a result. `save(folder)` does so with checkpoints."""

    def __init__(self, experiment: Train) -> None:
        self.device = devices.named(experiment.device)
        named = runnable(experiment.optimizers) if experiment.optimizers else None
        self.task = task = tasks.ready(_task(experiment), self.device, experiment.limit)
        optimizers, self.notes = named or runnable(task.optimizers)
        self.optimizers = [
            replace(tasks.configured(task, o), schedule=o.schedule or experiment.schedule)
            for o in optimizers
        ]
        for optimizer in self.optimizers:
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

    def run(self, folder: files.PathLike | None = None) -> list[TrainedRun]:
        """Every run. Those that are not finished in `folder` are trained, or trained on, now."""
        if not self._runs:
            jobs, task = self._jobs(), self.task
            store = files.make_folder(Path(folder) / "checkpoints") if folder else None
            total = len(jobs) * task.epochs * task.train.steps(task.batch_size)
            # With cuDNN's own noise, a stability plot would show that and not the missing samples.
            exact = torch.backends.cudnn.flags(enabled=True, deterministic=True)
            with (
                tqdm(
                    total=total, unit="step", leave=False, mininterval=0.5, delay=1, disable=None
                ) as bar,
                RandomState([self.device]).replayed(),
                exact if self.experiment.stability else nullcontext(),
            ):
                self._runs = [completed(task, job, self.device, store, bar) for job in jobs]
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
            f"Rates are given, not tuned.{spread}"
        )

    def draw(self, layout: Layout) -> None:
        drawing.curves(self, layout)

    def stability_figure(self) -> RecipeFigure:
        return self._picture("stability", drawing.stability)

    def landscape_figure(self) -> RecipeFigure:
        return self._picture("landscape", drawing.landscapes)

    def save(self, path: files.PathLike) -> None:
        """Write everything into a folder; or one file, if `path` has a known suffix."""
        kind = files.suffix_of(path)
        if kind in (*PICTURES, *TABLES):
            return self.write(path, files.check_output(path, [kind]))
        if kind == "toml":
            return super().save(path)
        folder = files.make_folder(path)
        self.run(folder)
        files.write(folder / "experiment.toml", self.recipe)
        files.write(folder / "summary.csv", self.to_csv())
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
        return None

    def _jobs(self) -> list[Job]:
        experiment = self.experiment
        snapshots = experiment.snapshots if experiment.landscape else 0
        return [
            Job(optimizer, seed, removed, snapshots * (seed == experiment.seed and not removed))
            for removed in (0, *(REMOVED if experiment.stability else ()))
            for seed in self.seeds
            for optimizer in self.optimizers
        ]

    def _picture(self, option: str, draw: Callable[["Training", Layout], None]) -> RecipeFigure:
        if not getattr(self.experiment, option):
            raise InputError(f"this figure needs a training with {option}=True")
        with self.style.applied():
            draw(self, layout := self.layout())
            return layout.finish()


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
