"""The reference engine: a stepper is called directly, on float64 NumPy arrays."""

import itertools
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TypeVar

import numpy as np

from trajviz.engine import threads
from trajviz.engine.outcomes import escaped
from trajviz.engine.task import Batch
from trajviz.errors import Caution, InputError
from trajviz.optimizers import Oracle
from trajviz.optimizers.stepper import Stacking, StepInput
from trajviz.progress import tracked
from trajviz.tracing import NUMPY, Array

Result = TypeVar("Result")

_BLOCK_POINTS = 8192  # Small enough that the arrays which observe a block stay in the CPU's cache.


def paths(batch: Batch) -> Array:
    """Shape (3, steps + 1, runs), as in `blocks`. A path is NaN from some step after it fails."""
    whole = np.full((3, batch.task.steps + 1, batch.runs), np.nan)
    for runs, path in by_stack(batch, lambda blocks: np.hstack(list(blocks))):
        whole[:, : path.shape[1], runs] = path
    return whole


def by_stack(
    batch: Batch, use: Callable[[Iterator[Array]], Result]
) -> Iterator[tuple[slice | Array, Result]]:
    """What `use` makes of the blocks of each stack. Runs that raise an error become undefined.

    Some classes refuse a rate, or fail on what it leads to. The error is raised if no run
    has taken all its steps.
    """
    errors: list[InputError] = []
    finished = False

    def guarded(part: Batch) -> Iterator[Array]:
        nonlocal finished
        points = 0
        try:
            for block in blocks(part):
                points += block.shape[1]
                yield block
            finished |= points > batch.task.steps
        except InputError as error:
            errors.append(error)
            if not points:
                yield np.vstack([part.starts, np.zeros(part.runs)])[:, None]
            yield np.full((3, 1, part.runs), np.nan)

    stacks = batch.stacks(_BLOCK_POINTS)
    for runs in tracked(stacks, batch.optimizer.label):
        yield runs, use(guarded(batch[runs]))
    if errors and not finished:
        raise errors[len(errors) // 2]
    if errors and not batch.varied:
        message = f"some runs count as undefined, since {errors[0]}"
        warnings.warn(message, Caution, stacklevel=2)


def blocks(batch: Batch, watch: Callable[[Oracle], object] = id) -> Iterator[Array]:
    """One stack's paths in blocks of shape (3, steps, runs), the start first, until all escape.

    The rows are x, y, and the evaluations made once the step from that point has been taken.
    `watch` is shown each step's oracle afterwards.
    """
    task = batch.task
    # A lone run drops the axis of runs: NumPy is several times faster on scalars.
    runs = 0 if batch.runs == 1 else slice(None)
    x = np.array(batch.starts[:, runs], dtype=float)
    varied = {name: values[runs] for name, values in batch.varied.items()}
    asked: deque[Oracle] = deque()  # A stepper may run ahead of the points that it yields.
    points = batch.optimizer.path(x, varied, batch.seeds, _inputs(batch, runs, asked))
    done, spent = 0, 0
    with closing(points):
        while done <= task.steps:
            length = min(done + 1, max(1, _BLOCK_POINTS // batch.runs), task.steps + 1 - done)
            block, row = np.empty((3, length, *x.shape[1:])), 0
            with np.errstate(all="ignore"):
                for moved in itertools.islice(points, length):
                    watch(oracle := asked.popleft())
                    spent = spent + oracle.cost
                    block[:2, row], block[2, row], x, row = x, spent, moved, row + 1
                block[:2, row:], block[2, row:] = x[:, None], spent
                last = block[:2, -1]
                over = (escaped(NUMPY, task, last) | np.isnan(last).any(axis=0)).all()
            yield block.reshape(3, length, -1)
            done = task.steps + 1 if over else done + length


def _inputs(batch: Batch, runs: int | slice, asked: deque[Oracle]) -> Iterator[StepInput]:
    task, schedule, spent = batch.task, batch.task.schedule_for(batch.optimizer), 0
    streams = (np.arange(batch.runs) % len(batch.seeds))[runs]
    samples = batch.samples()
    draws = samples and itertools.chain.from_iterable(samples)
    limited = batch.optimizer.stacking < Stacking.COMPILED
    for t, rows in zip(np.arange(1.0, task.steps + 1), batch.rows(), strict=False):
        threads.stop_if_cancelled()
        sample = next(draws)[..., streams] if draws else ()
        asked.append(oracle := task.oracle(NUMPY, sample, rows))
        yield StepInput(t, schedule and schedule.factor(NUMPY, t, task.steps), oracle)
        if limited and (spent := spent + oracle.cost) > batch.allowance:
            return
