"""The problem that every optimizer of an experiment faces, and a batch of runs on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from math import inf

import numpy as np

from trajviz.engine import minibatches, noise
from trajviz.engine.noise import Noise
from trajviz.engine.schedules import Schedule
from trajviz.io.tables import short
from trajviz.optimizers.oracle import Oracle, Source
from trajviz.optimizers.stepper import Stacking, Stepper
from trajviz.surfaces import Point, Rectangle, Speed, Surface
from trajviz.surfaces.constraints import Constraint
from trajviz.surfaces.surface import point_text
from trajviz.tracing import NUMPY, Array, Namespace


@dataclass(frozen=True)
class Task:
    surface: Surface
    steps: int = 500
    tolerance: float = 1e-4
    noise: Noise | None = None
    schedule: Schedule | None = None
    clip: float | None = None
    constraint: Constraint | None = None
    batch_size: int | None = None
    further_starts: tuple[Point, ...] = ()

    @property
    def starts(self) -> tuple[Point, ...]:
        return self.surface.start, *self.further_starts

    def batch_size_for(self, optimizer: Stepper) -> int | None:
        """None if it sees all rows at once."""
        size, table = optimizer.batch_size or self.batch_size, self.surface.function.table
        return size if size and size < table.shape[1] else None

    def oracle(
        self, xp: Namespace = NUMPY, sample: Sequence[Array] = (), rows: Array = None
    ) -> Oracle:
        """The objective as a rule sees it during one step, with its random `sample` and `rows`."""
        function, constraint = self.surface.function, self.constraint
        own = function if rows is None else function.on(rows[0])

        def gradient(point: Array, independent: bool) -> Array:
            g = (function.on(rows[1]) if independent and rows is not None else own).gradient(
                point, xp
            )
            if self.noise:
                g = self.noise.perturb(g, sample[2 * independent], sample[2 * independent + 1])
            return self.clip / xp.maximum(xp.norm(g), self.clip) * g if self.clip else g

        source = Source(
            gradient=gradient,
            value=lambda point: own.value(point, xp),
            normal=lambda count: sample[self.noise_draws + count],
            hessian=lambda point: function.hessian(point, xp),
            project=partial(constraint.project, xp) if constraint else None,
            minimum=self.surface.minimum,
        )
        return Oracle(xp, source)

    @property
    def noise_draws(self) -> int:
        """The points of a step's sample that the noise takes."""
        return noise.DRAWS if self.noise else 0

    def is_random(self, optimizer: Stepper) -> bool:
        """Whether seeds give different paths."""
        return bool(self.noise or self.batch_size_for(optimizer)) or optimizer.random

    def affords(self, optimizer: Stepper) -> Stacking:
        """The kind of optimizer that is as costly on a formula as this one is here."""
        speed = self.surface.function.speed
        if speed == Speed.TRACED and not self.batch_size_for(optimizer):
            return optimizer.stacking
        return min(optimizer.stacking, Stacking.NONE if speed == Speed.SLOW else Stacking.RATES)

    def compiles(self, optimizer: Stepper) -> bool:
        return self.affords(optimizer) == Stacking.COMPILED

    @property
    def floor(self) -> float:
        """The least gap f - f* that is told apart from zero."""
        rounding = 1e-14 * abs(self.surface.minimum)
        return max(self.tolerance * 1e-8, min(rounding, self.tolerance))

    @property
    def slack(self) -> float:
        """How far below f* a run may end without refuting it. Stated minima are rounded."""
        return self.tolerance if self.surface.known else 100 * self.floor

    @property
    def border(self) -> Rectangle:
        """Where a run must end, with room for a minimum on the edge. A guessed domain has none."""
        surface = self.surface
        return surface.domain.scaled(1.001) if surface.bordered else Rectangle(-inf, inf, -inf, inf)

    @np.errstate(all="ignore")
    def admits(self, points: Array) -> Array:
        """Which points are feasible and have a finite value."""
        feasible = (self.oracle().project(points) == points).all(axis=0)
        return feasible & np.isfinite(self.surface.function.value(points))

    def schedule_for(self, optimizer: Stepper) -> Schedule | None:
        return Schedule.parse(optimizer.schedule) if optimizer.schedule else self.schedule

    def gap_text(self, gap: float) -> str:
        """For a table. What rounding hides, on either side of f*, is given as a bound."""
        return (
            f"<{short(self.floor, '.0e')}" if -self.slack < gap < self.floor else short(gap, ".1e")
        )

    def summary(self, origin: str = "") -> str:
        """The steps, where they start from, and the conditions, as one phrase."""
        few = len(self.starts) < 4
        *first, last = map(point_text, self.starts) if few else [f"{len(self.starts)} starts"]
        origin = origin or " and ".join(filter(None, [", ".join(first), last]))
        steps = f"{self.steps} step{'s' * (self.steps > 1)} from {origin}"
        return ", ".join([steps, *self.conditions()])

    @property
    def criterion(self) -> str:
        surface = self.surface
        reached = f"Reached: stays within {self.tolerance:g} of {surface.lowest.value}."
        return f"{reached * bool(surface.minima)} {surface.caveat}".strip()

    def conditions(self) -> list[str]:
        """Phrases for all that departs from the plain problem."""
        phrases = [
            self.batch_size and f"minibatches of {self.batch_size:,}",
            self.noise and str(self.noise),
            self.schedule and f"schedule {self.schedule}",
            self.clip and f"gradients clipped to norm {self.clip:g}",
            self.constraint and f"kept in {self.constraint}",
        ]
        return [phrase for phrase in phrases if isinstance(phrase, str)]


@dataclass(frozen=True)
class Batch:
    """Runs of one optimizer that differ in their start, parameters or noise."""

    task: Task
    optimizer: Stepper
    starts: Array
    """Shape (2, runs)."""
    varied: Mapping[str, Array] = field(default_factory=dict)
    """Parameters with one value per run."""
    seeds: Sequence[int] = (0,)
    """Run i draws its noise from seeds[i % len(seeds)]."""
    allowance: float = inf
    """The evaluations after which a run that is not compiled stays where it is."""

    @classmethod
    def from_start(cls, task: Task, optimizer: Stepper, seeds: Sequence[int]) -> "Batch":
        """Runs from each of the task's own starts in turn, one per seed."""
        starts = np.repeat(np.transpose(task.starts), len(seeds), axis=1)
        return cls(task, optimizer, starts, {}, seeds)

    @classmethod
    def reported(cls, task: Task, optimizer: Stepper, starts: Array, seed: int) -> "Batch":
        """Runs from many starts, on seeds that tuning has not seen."""
        count = starts.shape[1] if task.is_random(optimizer) else 1
        return cls(task, optimizer, starts, {}, noise.reported(seed, count))

    def for_each(self, settings: Mapping[str, Array]) -> "Batch":
        """All of these runs with the first values of the `settings`, then the second, and so on."""
        varied = {name: np.repeat(values, self.runs) for name, values in settings.items()}
        count = np.size(next(iter(settings.values())))
        return replace(self, starts=np.tile(self.starts, count), varied=varied)

    @property
    def runs(self) -> int:
        return self.starts.shape[1]

    def samples(self) -> Iterator[Array] | None:
        """The random numbers of each seed in blocks of steps, if there are any."""
        own, noisy = self.optimizer.draws, bool(self.task.noise)
        return noise.draws(self.seeds, own, noisy=noisy) if own or noisy else None

    def rows(self) -> Iterator[Array]:
        """Each step's minibatches, or else None."""
        task, size = self.task, self.task.batch_size_for(self.optimizer)
        if not size:
            return repeat(None)
        return minibatches.rows(self.seeds, task.surface.function.table.shape[1], size, task.steps)

    def stacks(self, most: int) -> list[slice | Array]:
        """The runs in sets that the optimizer can advance at once, of about `most` at the most."""
        stacking, rate = self.optimizer.stacking, self.optimizer.rate_name
        size = max(1, most // len(self.seeds)) * len(self.seeds) if stacking else 1
        shared = [v for k, v in self.varied.items() if k != rate or stacking < Stacking.RATES]
        if not (shared and Stacking.NONE < stacking < Stacking.SETTINGS):
            return [slice(first, first + size) for first in range(0, self.runs, size)]
        order = np.lexsort(shared)
        changes = np.flatnonzero(np.diff(np.array(shared)[:, order]).any(axis=0)) + 1
        sets = np.split(order, changes)
        return [runs[first : first + size] for runs in sets for first in range(0, len(runs), size)]

    def __getitem__(self, runs: slice | Array) -> "Batch":
        numbers = np.arange(*runs.indices(self.runs)) if isinstance(runs, slice) else runs
        streams = numbers % (count := len(self.seeds))
        if (streams[count:] == streams[:-count]).all():
            streams = streams[:count]
        varied = {name: values[runs] for name, values in self.varied.items()}
        seeds = [self.seeds[stream] for stream in streams.tolist()]
        return replace(self, starts=self.starts[:, runs], varied=varied, seeds=seeds)
