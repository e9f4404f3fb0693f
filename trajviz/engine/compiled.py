"""Running a batch through its compiled kernel."""

import math
from collections.abc import Callable, Mapping
from threading import Event

import numpy as np

from trajviz.engine import machine_code, noise
from trajviz.engine.kernel import LANES, Program, program
from trajviz.engine.outcomes import BatchResult
from trajviz.engine.reference import Batch
from trajviz.tracing import NUMPY, Array, python_function

_STEPS_PER_CALL = 128  # Bounds both the noise in memory and the wait after Ctrl-C.


def runner(batch: Batch, watched: Mapping[str, str], stop: Event) -> Callable[[Batch], BatchResult]:
    """A function that runs any part of the batch, on any thread, until `stop` is set."""
    printed = program(batch, watched)
    kernel = machine_code.load(printed.source)
    common = batch.optimizer.rule.numbers
    table = _step_table(printed, common, batch.task.steps + 1)

    def run(part: Batch) -> BatchResult:
        buffers = _initial_buffers(printed, part, common)
        streams = math.lcm(len(part.seeds), LANES)
        draws = noise.draws(part.seeds, _STEPS_PER_CALL) if part.task.noise else None
        for done in range(0, len(table), _STEPS_PER_CALL):
            if stop.is_set():
                break
            rows = table[done : done + _STEPS_PER_CALL]
            samples = np.tile(next(draws), streams // len(part.seeds)) if draws else rows
            addresses = buffers.ctypes.data, rows.ctypes.data, samples.ctypes.data
            kernel(*addresses, len(buffers), len(rows), streams)
        sizes = [len(row.before.lanes) for row in printed.rows.values()]
        flat = buffers.transpose(1, 0, 2).reshape(sum(sizes), -1)[:, : part.runs]
        ended = dict(zip(printed.rows, np.split(flat, np.cumsum(sizes)[:-1]), strict=True))
        return BatchResult(
            part.task, part.starts, ended["previous"], {n: ended[n][0] for n in watched}
        )

    return run


@np.errstate(all="ignore")
def _step_table(printed: Program, common: Mapping[str, Array], passes: int) -> Array:
    """Values such as beta^t, from the same NumPy scalar arithmetic as the reference engine's."""
    step = printed.step
    names = [step.graph.nodes[value.lanes[0]].text for value in step.parameters.values()]
    row = python_function(step.graph, ["t", *names], printed.shared)
    values = [common[name] for name in step.parameters]
    return np.array([row(NUMPY, t, *values) for t in np.arange(1.0, passes + 1)], dtype=float)


@np.errstate(all="ignore")
def _initial_buffers(printed: Program, part: Batch, common: Mapping[str, Array]) -> Array:
    """Shape (blocks, rows, LANES), aligned to a cache line. The last block is padded."""
    step = printed.step
    values = {**common, **part.per_run}
    known = {traced.lanes[0]: values[name] for name, traced in step.parameters.items()}
    known |= zip(step.x.before.lanes, part.starts, strict=True)
    firsts = step.graph.evaluate(
        [n for row in printed.rows.values() for n in row.first.lanes], known
    )
    blocks = -(-part.runs // LANES)
    flat = np.ones((len(firsts), blocks * LANES))
    for row, first in zip(flat, firsts, strict=True):
        row[: part.runs] = first
    spare = np.empty(flat.size + 8)
    buffers = spare[-spare.ctypes.data // 8 % 8 :][: flat.size].reshape(blocks, -1, LANES)
    buffers[:] = flat.reshape(-1, blocks, LANES).transpose(1, 0, 2)
    return buffers
