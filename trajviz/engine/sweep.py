"""Many runs at once, keeping only how each ends."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from trajviz.engine import numpy_engine, threads
from trajviz.engine.outcomes import DECISIVE, BatchResult, fold
from trajviz.engine.task import Batch
from trajviz.errors import InputError
from trajviz.tracing import Array

if TYPE_CHECKING:
    from trajviz.engine.compiled import Runner

MAX_WORK = 10**12
"""Runs times steps in one experiment: roughly a quarter of an hour on two cores."""

_PART = 8192

Summary = Callable[[BatchResult], Mapping[str, Array]]
Engine = Callable[[Batch, Summary, Mapping[str, str]], dict[str, Array]]


def check_work(runs: float, steps: int) -> None:
    if runs * steps > MAX_WORK:
        raise InputError(
            f"{runs:,.0f} runs of {steps:,} steps are over the limit of {MAX_WORK:.0e} in all"
        )


def sweep(
    batch: Batch, summary: Summary, watched: Mapping[str, str] = DECISIVE
) -> dict[str, Array]:
    """The arrays that `summary` makes of the results, with runs along the last axis."""
    if not batch.task.compiles(batch.optimizer):
        return numpy_sweep(batch, summary, watched)
    run, spans = _runner(batch, watched), batch.stacks(_PART)
    parts = threads.mapped(lambda span: summary(run(batch[span])), spans, batch.optimizer.label)
    return _joined(batch, zip(spans, parts, strict=True))


def numpy_sweep(batch: Batch, summary: Summary, watched: Mapping[str, str]) -> dict[str, Array]:
    """The same from the reference engine."""
    return _joined(
        batch, numpy_engine.by_stack(batch, lambda b: summary(fold(batch.task, b, watched)))
    )


def _joined(batch: Batch, parts: Iterable[tuple[Array, Mapping[str, Array]]]) -> dict[str, Array]:
    whole: dict[str, Array] = {}
    for runs, part in parts:
        for name, values in part.items():
            if name not in whole:
                whole[name] = np.empty((*values.shape[:-1], batch.runs), values.dtype)
            whole[name][..., runs] = values
    return whole


def rounds_as_numpy(batch: Batch, watched: Mapping[str, str]) -> bool:
    """Whether `sweep` gives the bits of the reference engine."""
    if not batch.task.compiles(batch.optimizer):
        return True
    return batch.task.surface.function.table is None and _runner(batch, watched).kernel.exact


def _runner(batch: Batch, watched: Mapping[str, str]) -> "Runner":
    from trajviz.engine.compiled import runner

    return runner(batch.task, batch.optimizer, tuple(batch.varied), tuple(watched.items()))
