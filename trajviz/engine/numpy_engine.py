"""The reference engine: a stepper is called directly, on float64 NumPy arrays."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from trajviz.engine import noise, threads
from trajviz.engine.outcomes import escaped
from trajviz.engine.task import Batch
from trajviz.errors import InputError
from trajviz.optimizers import Oracle
from trajviz.tracing import NUMPY, Array

_BLOCK_POINTS = 8192  # Small enough that the arrays which observe a block stay in the CPU's cache.


def paths(batch: Batch) -> Array:
    """Shape (2, steps + 1, runs). A path is NaN from some step after it has failed."""
    whole = np.full((2, batch.task.steps + 1, batch.runs), np.nan)
    width = batch.runs if batch.optimizer.batched else 1
    errors = []
    for first in range(0, batch.runs, width):
        span, done = slice(first, first + width), 0
        try:
            for block in blocks(batch[span]):
                whole[:, done : done + block.shape[1], span] = block
                done += block.shape[1]
        except InputError as error:  # Some classes refuse a rate, or fail on what it leads to.
            errors.append(error)
    if len(errors) * width == batch.runs:
        raise errors[len(errors) // 2]
    return whole


def blocks(batch: Batch, watch: Callable[[Oracle], object] = id) -> Iterator[Array]:
    """The paths in blocks of shape (2, steps, runs), the start first, until all have escaped.

    `watch` is shown each step's oracle afterwards.
    """
    task, schedule = batch.task, batch.task.schedule_for(batch.optimizer)
    # A lone run drops the axis of runs: NumPy is several times faster on scalars.
    runs = 0 if batch.runs == 1 else slice(None)
    x = np.array(batch.starts[:, runs], dtype=float)
    varied = {name: values[runs] for name, values in batch.varied.items()}
    streams = (np.arange(batch.runs) % len(batch.seeds))[runs]
    draws = itertools.chain.from_iterable(noise.draws(batch.seeds))
    value = task.surface.function.value
    yield batch.starts[:, None]
    with batch.optimizer.running(x, varied, batch.seeds[0], value) as advance:
        done = 0
        while done < task.steps:
            threads.stop_if_cancelled()
            length = min(done + 1, max(1, _BLOCK_POINTS // batch.runs), task.steps - done)
            block = np.empty((length, *x.shape))
            with np.errstate(all="ignore"):
                for row, t in enumerate(np.arange(done + 1.0, done + length + 1)):
                    oracle = task.oracle(NUMPY, next(draws)[..., streams] if task.noise else ())
                    factor = schedule and schedule.factor(NUMPY, t, task.steps)
                    block[row] = x = oracle.project(advance(x, t, factor, oracle))
                    watch(oracle)
                over = (escaped(NUMPY, task, x) | np.isnan(x).any(axis=0)).all()
            yield block.reshape(length, 2, -1).swapaxes(0, 1)
            done = task.steps if over else done + length
