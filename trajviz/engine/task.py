"""The problem that every optimizer of an experiment faces, and a batch of runs on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from trajviz.engine.noise import Noise
from trajviz.engine.schedules import Schedule
from trajviz.optimizers import Oracle
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces import Rectangle, Surface
from trajviz.surfaces.constraints import Constraint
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

    def oracle(self, xp: Namespace = NUMPY, sample: Sequence[Array] = ()) -> Oracle:
        """The objective as a rule sees it during one step, with that step's noise `sample`."""
        function, constraint = self.surface.function, self.constraint

        def gradient(point: Array, independent: bool) -> Array:
            g = function.gradient(point, xp)
            if self.noise:
                g = self.noise.perturb(g, sample[2 * independent], sample[2 * independent + 1])
            return self.clip / xp.maximum(xp.norm(g), self.clip) * g if self.clip else g

        return Oracle(
            gradient,
            lambda point: function.hessian(point, xp),
            (lambda point, metric: constraint.project(xp, point, metric)) if constraint else None,
        )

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

    def summary(self, origin: str) -> str:
        """The steps, where they start from, and the conditions, as one phrase."""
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

    @classmethod
    def from_start(cls, task: Task, optimizer: Stepper, seeds: Sequence[int]) -> "Batch":
        """Runs from the surface's own start, one per seed."""
        starts = np.tile(np.array(task.surface.start)[:, None], len(seeds))
        return cls(task, optimizer, starts, {}, seeds)

    def for_each(self, settings: Mapping[str, Array]) -> "Batch":
        """All of these runs with the first values of the `settings`, then the second, and so on."""
        varied = {name: np.repeat(values, self.runs) for name, values in settings.items()}
        count = np.size(next(iter(settings.values())))
        return replace(self, starts=np.tile(self.starts, count), varied=varied)

    @property
    def runs(self) -> int:
        return self.starts.shape[1]

    def __getitem__(self, span: slice) -> "Batch":
        varied = {name: values[span] for name, values in self.varied.items()}
        starts, first = self.starts[:, span], span.start % len(self.seeds)
        seeds = (*self.seeds[first:], *self.seeds[:first])[: starts.shape[1]]
        return replace(self, starts=starts, varied=varied, seeds=seeds)
