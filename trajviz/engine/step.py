"""One whole step: noise, clipping, schedule, rule and projection, on any namespace."""

from collections.abc import Sequence
from dataclasses import dataclass

from trajviz.engine.noise import Noise
from trajviz.engine.schedules import Schedule
from trajviz.optimizers import Rule, State
from trajviz.optimizers.specs import Optimizer
from trajviz.surfaces import Rectangle, Surface
from trajviz.surfaces.constraints import Constraint
from trajviz.tracing import Array, Namespace


@dataclass(frozen=True)
class Task:
    """The problem that every optimizer of an experiment faces."""

    surface: Surface
    steps: int = 500
    tolerance: float = 1e-4
    noise: Noise | None = None
    schedule: Schedule | None = None
    clip: float | None = None
    constraint: Constraint | None = None

    @property
    def floor(self) -> float:
        """The least gap f - f* that is told apart from zero."""
        rounding = 1e-14 * abs(self.surface.minimum)
        return max(self.tolerance * 1e-8, min(rounding, self.tolerance))

    @property
    def arena(self) -> Rectangle:
        """The domain, with room for a minimum that lies on its edge."""
        return self.surface.domain.scaled(1.001)

    def schedule_for(self, optimizer: Optimizer) -> Schedule | None:
        return Schedule.parse(optimizer.schedule) if optimizer.schedule else self.schedule

    def summary(self, origin: str) -> str:
        """The steps, where they start from, and the conditions, as one phrase."""
        steps = f"{self.steps} step{'s' * (self.steps > 1)} from {origin}"
        return ", ".join([steps, *self.conditions()])

    @property
    def criterion(self) -> str:
        return f"Reached: stays within {self.tolerance:g} of {self.surface.goal}."

    def conditions(self) -> list[str]:
        """Phrases for all that departs from the plain problem."""
        phrases = [
            self.noise and str(self.noise),
            self.schedule and f"schedule {self.schedule}",
            self.clip and f"gradients clipped to norm {self.clip:g}",
            self.constraint and f"kept in {self.constraint}",
        ]
        return [phrase for phrase in phrases if isinstance(phrase, str)]


class SampledProblem:
    """The objective as a rule sees it during one step, bound to that step's noise."""

    def __init__(self, xp: Namespace, task: Task, sample: Sequence[Array] = ()) -> None:
        self.xp = xp
        self.task = task
        self.sample = sample

    def grad(self, point: Array) -> Array:
        return self.disturbed(self.task.surface.function.gradient(point, self.xp))

    def resample(self, point: Array) -> Array:
        return self.disturbed(self.task.surface.function.gradient(point, self.xp), draw=2)

    def hessian(self, point: Array) -> tuple[Array, Array, Array]:
        return self.task.surface.function.hessian(point, self.xp)

    def project(self, point: Array, metric: Array = None) -> Array:
        constraint = self.task.constraint
        return constraint.project(self.xp, point, metric) if constraint else point

    def disturbed(self, gradient: Array, draw: int = 0) -> Array:
        task, xp = self.task, self.xp
        if task.noise:
            gradient = task.noise.perturb(gradient, self.sample[draw], self.sample[draw + 1])
        if task.clip:
            gradient = task.clip / xp.maximum(xp.norm(gradient), task.clip) * gradient
        return gradient


def advance(
    problem: SampledProblem, rule: Rule, schedule: Schedule | None, x: Array, state: State, t: Array
) -> tuple[Array, State]:
    if schedule:
        factor = schedule.factor(problem.xp, t, problem.task.steps)
        rates = [name for name in rule.scheduled if name in rule.parameters]
        rule = rule.replace(**{name: getattr(rule, name) * factor for name in rates})
    x, state = rule.step(problem.xp, x, state, t, problem)
    return problem.project(x), state
