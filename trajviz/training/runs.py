"""Carrying a job to its end, with a checkpoint after every epoch."""

from dataclasses import asdict, dataclass, fields
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from trajviz.plotting.landscape import Landscape
from trajviz.surfaces import Rectangle
from trajviz.torch.choosing import OptimizerError
from trajviz.torch.task import TrainingTask
from trajviz.training import ranks
from trajviz.training.checkpoints import Checkpoints
from trajviz.training.loop import History, Job, Trainer

LANDSCAPE_SAMPLES = 512


@dataclass(frozen=True)
class TrainedRun:
    job: Job
    history: History
    landscape: Landscape | None
    checkpoint: str
    """The name of its file, if it has one. The final weights are there, under "model"."""
    reused_epochs: int
    """Those that were taken from its file."""

    def curve(self, measure: str, epochs: int) -> list[float]:
        """A measure by epoch, with NaN from a divergence on."""
        values = [epoch[measure] for epoch in self.history.epochs]
        return values + [np.nan] * (epochs - len(values))


class JobRunner(NamedTuple):
    """What all the runs of a command share."""

    device: torch.device
    checkpoints: Checkpoints | None
    bar: tqdm

    def completed(self, task: TrainingTask, jobs: list[Job]) -> list[TrainedRun]:
        """The finished runs. Under torchrun, each process does a share and all get them all."""
        results = ranks.shared(lambda job: self._attempted(task, job), jobs)
        return [TrainedRun(job, *result) for job, result in zip(jobs, results, strict=True)]

    def _attempted(self, task: TrainingTask, job: Job) -> tuple[History, Any, str, int]:
        try:
            return self._completed(task, job)
        except OptimizerError:
            if not job.steps:
                raise
            return History("", diverged_at=1), None, "", 0  # Tuning tries absurd rates too.

    def _completed(self, task: TrainingTask, job: Job) -> tuple[History, Any, str, int]:
        self.bar.set_description("tuning " * bool(job.steps) + job.optimizer.key, refresh=False)
        trainer = Trainer(task, job, self.device)
        checkpoint = self.checkpoints.of(trainer) if self.checkpoints else None
        state = (checkpoint.saved if checkpoint else None) or dict(history=asdict(trainer.history))
        trainer.history = history = History(**state["history"])
        reused = len(history.epochs)
        self.bar.total = (self.bar.total or 0) - trainer.steps * reused
        if "landscape" not in state:
            for key, part in _parts(trainer).items() if reused else ():
                part.load_state_dict(state[key])
            while not trainer.finished:
                trainer.epoch(self.bar.update)
                if checkpoint and not (job.steps or trainer.finished):
                    checkpoint.write(_state(trainer))
            weights = {} if job.steps else trainer.model.state_dict()
            state = dict(history=asdict(history), model=weights, landscape=_landscape(trainer))
            if checkpoint:
                checkpoint.write(state)
        name = checkpoint.file.name if checkpoint else ""
        return history, _revived(state["landscape"]), name, reused


def _parts(trainer: Trainer) -> dict[str, Any]:
    parts = dict(model=trainer.model, optimizer=trainer.optimizer, recorder=trainer.recorder)
    return {key: part for key, part in parts.items() if part is not None}


def _state(trainer: Trainer) -> dict[str, Any]:
    parts = {key: part.state_dict() for key, part in _parts(trainer).items()}
    return dict(history=asdict(trainer.history), **parts)


def _landscape(trainer: Trainer) -> dict[str, Any] | None:
    task, model = trainer.task, trainer.model
    if trainer.recorder is None or trainer.history.diverged_at:
        return None
    count = 1 if task.train.is_text else -(-LANDSCAPE_SAMPLES // task.batch_size)
    batches = list(islice(task.train.batches(task.batch_size), min(count, trainer.steps)))
    landscape = trainer.recorder.landscape(
        lambda: sum(task.loss(model(inputs), targets) for inputs, targets in batches) / len(batches)
    )
    return {f.name: np.asarray(getattr(landscape, f.name)).tolist() for f in fields(landscape)}


def _revived(saved: dict[str, Any] | None) -> Landscape | None:
    if saved is None:
        return None
    arrays = {key: np.array(value) for key, value in saved.items() if key != "view"}
    return Landscape(**arrays, view=Rectangle(*saved["view"]))
