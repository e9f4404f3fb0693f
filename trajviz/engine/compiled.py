"""Running a batch through its compiled kernel."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from trajviz.engine import noise, threads
from trajviz.engine.kernel import LANES, Kernel, kernel_for
from trajviz.engine.outcomes import BatchResult
from trajviz.engine.task import Batch, Task
from trajviz.optimizers.stepper import Stepper
from trajviz.tracing import OPERATIONS, Array, llvm

# A scalar's power comes from the C library, and so does float_power's. np.pow may round otherwise.
_AS_ON_SCALARS = OPERATIONS | {"pow": np.float_power}
_FEW_RUNS = 2000  # For these, compiling takes longer than running.
_STEPS_PER_CALL = 4 * noise.BLOCK  # Bounds the wait after Ctrl-C.


class Runner:
    """Runs batches of one optimizer on one task, on any thread."""

    def __init__(
        self,
        task: Task,
        optimizer: Stepper,
        varied: Sequence[str],
        watched: Iterable[tuple[str, str]],
    ) -> None:
        self.watched = dict(watched)
        self.kernel = kernel = kernel_for(task, optimizer, varied, self.watched)
        numbers = optimizer.rule.numbers.items()
        self.inputs = {kernel.step.parameters[name].lanes[0]: value for name, value in numbers}
        self.inputs |= zip(kernel.limits.lanes, (task.tolerance, task.steps), strict=True)
        self.table = _step_table(kernel, self.inputs, task.steps + 1)

    def __call__(self, batch: Batch) -> BatchResult:
        function = llvm.compiled(self.kernel.source, hasty=batch.runs < _FEW_RUNS)
        buffers = _initial_buffers(self.kernel, self.inputs, batch)
        streams = math.lcm(len(batch.seeds), LANES)
        draws, copies = batch.samples(), streams // len(batch.seeds)
        length = noise.BLOCK if draws else _STEPS_PER_CALL
        for done in range(0, len(self.table), length):
            threads.stop_if_cancelled()
            rows = samples = self.table[done : done + length]
            if draws:
                samples = next(draws)
                if copies > 1:
                    samples = np.tile(samples, copies)
            addresses = buffers.ctypes.data, rows.ctypes.data, samples.ctypes.data
            function(*addresses, batch.runs, len(rows), streams)
        ends = np.cumsum([len(row.before.lanes) for row in self.kernel.rows.values()])
        last = dict(zip(self.kernel.rows, np.split(buffers.swapaxes(0, 1), ends), strict=False))

        def by_run(name: str) -> Array:
            return last[name].reshape(len(last[name]), -1)[:, : batch.runs]

        records = {name: by_run(name)[0] for name in self.watched}
        return BatchResult(batch.task, batch.starts, by_run("previous"), records).checked()


runner = lru_cache(maxsize=16)(Runner)


@np.errstate(all="ignore")
def _step_table(kernel: Kernel, inputs: dict[int, Array], passes: int) -> Array:
    """Values such as beta^t, to the same bits as the NumPy engine has them."""
    known = inputs | {kernel.step.t.lanes[0]: np.arange(1.0, passes + 1)}
    table = np.empty((passes, len(kernel.shared)))
    columns = kernel.step.graph.evaluate(kernel.shared, known, _AS_ON_SCALARS)
    for index, column in enumerate(columns):
        table[:, index] = column
    return table


@np.errstate(all="ignore")
def _initial_buffers(kernel: Kernel, inputs: dict[int, Array], batch: Batch) -> Array:
    """Shape (blocks, rows, LANES), aligned to a cache line. The last block is padded."""
    step = kernel.step
    known = inputs | {step.parameters[name].lanes[0]: v for name, v in batch.varied.items()}
    known |= zip(step.x.before.lanes, batch.starts, strict=True)
    nodes = [node for row in kernel.rows.values() for node in row.first.lanes]
    blocks = -(-batch.runs // LANES)
    spare = np.empty(blocks * kernel.height * LANES + 8)
    buffers = spare[-spare.ctypes.data // 8 % 8 :][: spare.size - 8].reshape(blocks, -1, LANES)
    padded = np.ones(blocks * LANES)
    for row, first in enumerate(step.graph.evaluate(nodes, known)):
        padded[: batch.runs] = first
        buffers[:, row] = padded.reshape(blocks, LANES)
    return buffers
