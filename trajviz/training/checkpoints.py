"""The files of saved runs, and the evidence on which one is taken up again."""

import hashlib
import pickle
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trajviz.errors import InputError
from trajviz.io import files
from trajviz.optimizers import Wrapper
from trajviz.optimizers.foreign.base import seeded
from trajviz.torch.task import TrainingTask
from trajviz.training.digests import digest
from trajviz.training.loop import Trainer

FORMAT = 2
"""The version of the checkpoint files."""

_REPLAYED_STEPS = 3
_ROUNDING = 1e-4
"""How far a replay may differ. Threads and cuDNN do not add in a fixed order."""


class Checkpoints:
    """A folder of runs of one task."""

    def __init__(self, folder: Path, task: TrainingTask) -> None:
        self.folder = files.make_folder(folder)
        with seeded(0):
            torch.manual_seed(0)  # A data set may augment as it loads.
            data = [digest(b) for split in task.splits for b in split.batches(task.batch_size)]
        self.task_digest = digest((data, task.loss, getattr(task.train, "augment", None)))

    def of(self, trainer: Trainer) -> "Checkpoint":
        """The file of this very run or, if there is none, a new one beside those like it."""
        optimizer, stem = trainer.job.optimizer, _stem(trainer)
        code = digest((self.task_digest, trainer.model, optimizer.kind, optimizer.values))
        evidence = dict(digest=code, opening=_opening(trainer))
        names = (f"{stem}-{n}.pt" if n > 1 else f"{stem}.pt" for n in count(1))
        while (file := self.folder / next(names)).exists():
            if _same(saved := _read(file), evidence, trainer):
                return Checkpoint(file, evidence, saved)
        return Checkpoint(file, evidence, None)


class Checkpoint:
    def __init__(self, file: Path, evidence: dict[str, Any], saved: dict[str, Any] | None) -> None:
        self.file, self.evidence, self.saved = file, evidence, saved

    def write(self, state: dict[str, Any]) -> None:
        with files.replacing(self.file) as draft, draft.open("wb") as stream:
            torch.save(dict(state, format=FORMAT, **self.evidence), stream)


def _read(file: Path) -> dict[str, Any]:
    try:
        state = torch.load(file, map_location="cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(f"{file} is damaged; delete it to repeat that run") from error
    if state.get("format") not in (1, FORMAT):
        raise InputError(f"{file} has format {state.get('format')}; this trajviz reads 1 and 2")
    return state


def _same(saved: dict[str, Any], evidence: dict[str, Any], trainer: Trainer) -> bool:
    if saved["format"] == FORMAT:
        return saved["digest"] == evidence["digest"] and _close(
            saved["opening"], evidence["opening"]
        )
    # Format 1 has no evidence but its results, so a whole epoch, with all the data, is replayed.
    again = Trainer(trainer.task, trainer.job, trainer.device)
    again.epoch()
    then, now = (
        [value for epoch in epochs[:1] for key, value in epoch.items() if key.endswith("loss")]
        for epochs in (saved["history"]["epochs"], again.history.epochs)
    )
    return bool(then) and _close(then, now)


def _close(then: list[float], now: list[float]) -> bool:
    return len(then) == len(now) and np.allclose(then, now, _ROUNDING, 0, equal_nan=True)


def _opening(trainer: Trainer) -> list[float]:
    """The loss in the first steps of the run, and how far they move the weights."""
    job = replace(trainer.job, steps=min(_REPLAYED_STEPS, trainer.steps), snapshots=0)
    again = Trainer(trainer.task, job, trainer.device)
    losses = again.losses(lambda: None)
    pairs = zip(again.model.parameters(), trainer.model.parameters(), strict=True)
    return [*losses, sum(after.dist(before).item() for after, before in pairs)]


def _stem(trainer: Trainer) -> str:
    """It follows from the settings, the initial weights and the first batches."""
    task, job, optimizer = trainer.task, trainer.job, trainer.job.optimizer
    recipe = (task.name, task.epochs, task.batch_size, tuple(task.decay_at), task.clip)
    method = (optimizer.source, sorted(optimizer.values.items()), optimizer.schedule)
    run = (job.seed, job.removed, job.snapshots, list(map(len, task.splits)), str(trainer.model))
    total = hashlib.sha256(repr((recipe, method, run)).encode())
    for code in (task.loss, type(trainer.model), *_classes(optimizer.kind)):
        total.update(repr([getattr(code, "__name__", "")]).encode())
    torch.manual_seed(0)
    first = [part for split in task.splits for part in next(split.batches(task.batch_size))]
    for tensor in (*trainer.model.parameters(), *first):
        if isinstance(tensor, Tensor):
            total.update(tensor.double().numpy(force=True).tobytes())
    return total.hexdigest()[:16] + (f"-trial{job.steps}" if job.steps else "")


def _classes(kind: Any) -> Iterator[type]:
    for base in kind.__mro__:
        if base is Wrapper:
            yield from _classes(kind.wraps)
            return
        yield base
