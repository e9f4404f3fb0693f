"""The NumPy engine: the rule is called directly on a batch of runs, in float64."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from trajviz.engine import noise
from trajviz.engine.step import SampledProblem, Task, advance
from trajviz.optimizers.specs import Optimizer
from trajviz.tracing import NUMPY, Array

_NOISE_STEPS = 128
_BLOCK_POINTS = 8192  # Small enough that the arrays which judge a block stay in the CPU's cache.


@dataclass(frozen=True)
class Batch:
    """Runs of one optimizer that differ in their start, parameters or noise."""

    task: Task
    optimizer: Optimizer
    starts: Array
    """Shape (2, runs)."""
    varied: Mapping[str, Array] = field(default_factory=dict)
    """Parameters with one value per run."""
    seeds: Sequence[int] = (0,)
    """Run i draws its noise from seeds[i % len(seeds)]."""

    @classmethod
    def from_start(
        cls, task: Task, optimizer: Optimizer, seeds: Sequence[int], rates: Array = None
    ) -> "Batch":
        """Runs from the surface's own start: one per seed, for each of any `rates`."""
        varied = {} if rates is None else {optimizer.tuned: np.repeat(rates, len(seeds))}
        count = len(seeds) * (1 if rates is None else len(rates))
        return cls(
            task, optimizer, np.tile(np.array(task.surface.start)[:, None], count), varied, seeds
        )

    @property
    def runs(self) -> int:
        return self.starts.shape[1]

    @property
    def per_run(self) -> dict[str, Array]:
        """`varied`, and always the rate: NumPy rounds powers of scalars and arrays differently."""
        rate = self.optimizer.rate
        rates = {} if rate is None else {self.optimizer.tuned: np.full(self.runs, float(rate))}
        return rates | dict(self.varied)

    def __getitem__(self, span: slice) -> "Batch":
        """Some of the runs. The span must begin at a multiple of the number of seeds."""
        varied = {name: values[span] for name, values in self.varied.items()}
        return replace(self, starts=self.starts[:, span], varied=varied)


def blocks(batch: Batch, problem: SampledProblem | None = None) -> Iterator[Array]:
    """The paths, a few steps at a time, in blocks of shape (2, steps, runs). The start is first."""
    if batch.optimizer.foreign:
        from trajviz.torch import foreign

        yield foreign.paths(batch)
        return
    task, rule = batch.task, batch.optimizer.rule
    rule = rule.replace(**rule.numbers | batch.per_run)
    schedule = task.schedule_for(batch.optimizer)
    length = min(max(1, _BLOCK_POINTS // batch.runs), task.steps)
    draws = itertools.chain.from_iterable(noise.draws(batch.seeds, _NOISE_STEPS))
    streams = np.arange(batch.runs) % len(batch.seeds)
    problem = problem or SampledProblem(NUMPY, task)
    x = np.array(batch.starts, dtype=float)
    with np.errstate(all="ignore"):
        state = rule.init(NUMPY, x)
    yield x[:, None]
    for done in range(0, task.steps, length):
        steps = np.arange(done + 1, min(done + length, task.steps) + 1, dtype=float)
        block = np.empty((2, len(steps), batch.runs))
        with np.errstate(all="ignore"):
            for row, t in enumerate(steps):
                if task.noise:
                    problem.sample = next(draws).take(streams, axis=-1)
                x, state = advance(problem, rule, schedule, x, state, t)
                block[:, row] = x
        yield block
