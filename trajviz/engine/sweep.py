"""Many runs at once, keeping only how each ends. The size of the job picks the engine."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np

from trajviz.engine.outcomes import DECISIVE, BatchResult, fold
from trajviz.engine.reference import Batch, blocks
from trajviz.progress import tracked
from trajviz.tracing import Array

COMPILED_FROM = 12_000_000
"""Runs times steps. Below this, NumPy is done before a compiler would be."""

_PART = 8192

Summary = Callable[[BatchResult], Mapping[str, Array]]


def sweep(
    batch: Batch,
    summary: Summary,
    watched: Mapping[str, str] = DECISIVE,
    compiled: bool | None = None,
) -> dict[str, Array]:
    """The arrays that `summary` makes of the runs' ends, with runs along the last axis."""
    if compiled is None:
        # Never decided by the cache or the cores: engines may differ in the last digits.
        compiled = batch.runs * batch.task.steps >= COMPILED_FROM
    size = _PART if batch.runs >= 8 * _PART or not compiled else _PART // 8
    size = max(1, size // len(batch.seeds)) * len(batch.seeds)
    spans = [slice(first, first + size) for first in range(0, batch.runs, size)]
    summaries = (_compiled if compiled else _reference)(batch, spans, summary, watched)
    whole: dict[str, Array] = {}
    for span, part in zip(
        spans, tracked(summaries, batch.optimizer.label, len(spans)), strict=True
    ):
        for name, values in part.items():
            if name not in whole:
                whole[name] = np.empty((*values.shape[:-1], batch.runs), values.dtype)
            whole[name][..., span] = values
    return whole


def _reference(
    batch: Batch, spans: list[slice], summary: Summary, watched: Mapping[str, str]
) -> Iterator[Mapping[str, Array]]:
    for span in spans:
        yield summary(fold(batch.task, blocks(batch[span]), watched))


def _compiled(
    batch: Batch, spans: list[slice], summary: Summary, watched: Mapping[str, str]
) -> Iterator[Mapping[str, Array]]:
    from trajviz.engine.compiled import runner

    stop = Event()
    run = runner(batch, watched, stop)
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        yield from pool.map(lambda span: summary(run(batch[span])), spans)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
