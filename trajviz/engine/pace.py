"""Roughly how long runs will take, so that a user can be told before they begin."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from trajviz import progress
from trajviz.engine import numpy_engine
from trajviz.engine.task import Batch, Task
from trajviz.errors import InputError
from trajviz.io.tables import listed
from trajviz.optimizers.stepper import Stacking, Stepper
from trajviz.surfaces import Speed, Surface

_COMPILED, _STACKED = 1e-9, 6e-8  # Seconds for each run and step.
_STEP = 1e-4
_SAMPLE_STEPS = 100


class Work(NamedTuple):
    task: Task
    optimizer: Stepper
    runs: float
    stacks: float = 1
    """How many settings must run one after another, where starts and nothing else stack."""


def announce(work: Sequence[Work]) -> None:
    singly = [each.optimizer for each in work if each.optimizer.stacking == Stacking.NONE]
    names = listed([*dict.fromkeys(optimizer.label for optimizer in singly)], 3) if singly else ""
    progress.announce(sum(starmap(seconds, work)), names and f"{names} must take one run at a time")


def seconds(task: Task, optimizer: Stepper, runs: float, stacks: float) -> float:
    if task.compiles(optimizer):
        return _COMPILED * runs * task.steps * (optimizer.cost or 10)
    each = _STACKED + (2 - bool(task.batch_size_for(optimizer))) * _per_point(task.surface)
    if optimizer.stacking == Stacking.COMPILED:
        return (_STEP + each * runs) * task.steps * (optimizer.cost or 10)
    sample = replace(task, steps=min(task.steps, _SAMPLE_STEPS), further_starts=())
    single, ended = _timed(sample, optimizer)
    single *= 1 if ended else task.steps / sample.steps
    if optimizer.stacking == Stacking.NONE:
        return runs * single
    return stacks * single + each * runs * task.steps


@lru_cache(maxsize=64)
def _per_point(surface: Surface) -> float:
    if surface.function.speed == Speed.TRACED:
        return 0.0
    points, times = surface.domain.cells(16 if surface.function.speed else 3), []
    for _ in range(2):  # The first call may compile.
        began = time.perf_counter()
        surface.function.gradient(points)
        times.append(time.perf_counter() - began)
    return min(times) / points[0].size


@lru_cache(maxsize=64)
def _timed(task: Task, optimizer: Stepper) -> tuple[float, bool]:
    """The seconds of one run, and whether it stopped by itself."""
    batch = Batch.from_start(task, optimizer, [0])
    varied = {"lr": np.array([optimizer.rate or 1e-3])} if optimizer.lacks_rate else {}
    began, spent = time.perf_counter(), np.arange(2)
    with suppress(InputError):
        spent = numpy_engine.paths(replace(batch, varied=varied))[2, -3:-1, 0]
    return time.perf_counter() - began, bool(spent[0] == spent[-1])
