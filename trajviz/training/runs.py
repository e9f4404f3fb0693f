"""Carrying a job to its end, with a checkpoint after every epoch."""

import hashlib
import inspect
import pickle
from dataclasses import asdict, dataclass, fields
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from trajviz.errors import InputError
from trajviz.io import files
from trajviz.optimizers import Wrapper
from trajviz.plotting.landscape import Landscape
from trajviz.surfaces import Rectangle
from trajviz.torch.task import TrainingTask
from trajviz.training.loop import History, Job, Trainer

FORMAT = 1
"""The version of the checkpoint files."""

LANDSCAPE_SAMPLES = 512


@dataclass(frozen=True)
class TrainedRun:
    job: Job
    history: History
    landscape: Landscape | None
    checkpoint: str
    """The name of its file, if it has one. The final weights are there, under "model"."""

    def curve(self, measure: str, epochs: int) -> list[float]:
        """A measure by epoch, with NaN from a divergence on."""
        values = [epoch[measure] for epoch in self.history.epochs]
        return values + [np.nan] * (epochs - len(values))


def completed(
    task: TrainingTask, job: Job, device: torch.device, folder: Path | None, bar: tqdm
) -> TrainedRun:
    """The finished run, taken up from wherever its checkpoint in `folder` stands."""
    bar.set_description(job.optimizer.key, refresh=False)
    trainer = Trainer(task, job, device)
    name = f"{_fingerprint(trainer)}.pt"
    file = folder / name if folder else None
    state = _read(file) if file and file.exists() else _state(trainer)
    trainer.history = History(**state["history"])
    bar.total -= trainer.steps * len(trainer.history.epochs)
    if "landscape" not in state:
        for key, part in _parts(trainer).items():
            part.load_state_dict(state[key])
        while not trainer.finished:
            trainer.epoch(bar.update)
            _write(file, _state(trainer))
        final = dict(history=asdict(trainer.history), model=trainer.model.state_dict())
        state = dict(format=FORMAT, landscape=_landscape(trainer), **final)
        _write(file, state)
    return TrainedRun(job, trainer.history, _revived(state["landscape"]), name if file else "")


def _parts(trainer: Trainer) -> dict[str, Any]:
    parts = dict(model=trainer.model, optimizer=trainer.optimizer, recorder=trainer.recorder)
    return {key: part for key, part in parts.items() if part is not None}


def _state(trainer: Trainer) -> dict[str, Any]:
    parts = {key: part.state_dict() for key, part in _parts(trainer).items()}
    return dict(format=FORMAT, history=asdict(trainer.history), **parts)


def _write(file: Path | None, state: dict[str, Any]) -> None:
    if file:
        with files.replacing(file) as draft, draft.open("wb") as stream:
            torch.save(state, stream)


def _read(file: Path) -> dict[str, Any]:
    try:
        state = torch.load(file, map_location="cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(f"{file} is damaged; delete it to repeat that run") from error
    if state.get("format") != FORMAT:
        raise InputError(f"{file} has format {state.get('format')}; this trajviz reads {FORMAT}")
    return state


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


def _fingerprint(trainer: Trainer) -> str:
    """A name that changes with whatever changes the run, so that none is mistaken for another."""
    task, job, optimizer = trainer.task, trainer.job, trainer.job.optimizer
    splits = [split for split in (task.train, task.test, task.validation) if split]
    recipe = (task.name, task.epochs, task.batch_size, tuple(task.decay_at), task.clip)
    method = (optimizer.source, sorted(optimizer.values.items()), optimizer.schedule)
    run = (job.seed, job.removed, job.snapshots, list(map(len, splits)), str(trainer.model))
    digest = hashlib.sha256(repr((recipe, method, run)).encode())
    for code in (task.loss, type(trainer.model), *_classes(optimizer.kind)):
        digest.update(repr(_instructions(code)).encode())
    first = [part for split in splits for part in next(split.batches(task.batch_size))]
    for tensor in (*trainer.model.parameters(), *first):
        if isinstance(tensor, Tensor):
            digest.update(tensor.double().numpy(force=True).tobytes())
    return digest.hexdigest()[:16]


def _classes(kind: Any) -> list[type]:
    """Those whose code an optimizer runs."""
    if not issubclass(kind, Wrapper):
        return list(kind.__mro__)
    return [*kind.__mro__[: kind.__mro__.index(Wrapper)], *_classes(kind.wraps)]


def _instructions(code: Any) -> list[Any]:
    """What a function or a class's methods do, if they are the user's; else only their name."""
    if not inspect.isfunction(code) and not inspect.isclass(code):
        # A loss may be an object or a partial, with settings such as label_smoothing.
        settings = {**getattr(code, "__dict__", {}), **getattr(code, "keywords", {})}
        simple = {k: v for k, v in settings.items() if isinstance(v, int | float | str | Tensor)}
        return [simple, *_instructions(getattr(code, "func", type(code)))]
    if str(code.__module__).partition(".")[0] in ("torch", "torchvision", "trajviz", "builtins"):
        return [code.__name__]
    members = vars(code).values() if inspect.isclass(code) else [code]
    return [
        (body.co_code, body.co_names, [c for c in body.co_consts if isinstance(c, int | float)])
        for body in (member.__code__ for member in members if inspect.isfunction(member))
    ]
