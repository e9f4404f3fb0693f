"""Single runs, with their whole paths. They always come from the NumPy engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, product

import numpy as np

from trajviz.engine import numpy_engine
from trajviz.engine.outcomes import Outcome, fold
from trajviz.engine.task import Batch, Task
from trajviz.optimizers.stepper import Stepper
from trajviz.tracing import Array


@dataclass(frozen=True)
class Trajectory:
    """One path and how it ended."""

    points: Array
    """Shape (n, 2). Row k is the point after k steps, up to the step at which the run failed."""
    values: Array
    outcome: Outcome
    at: int | None
    """The step at which it reached the minimum for good, or failed."""
    left_at: int | None
    """The first step outside the domain."""
    spent: Array
    """Row k is the evaluations made in k steps. A path from a file counts one for each."""
    seed: int = 0
    start: int = 0
    """Which of the task's starts it left from."""

    @classmethod
    def of(cls, task: Task, path: Array, seed: int = 0, start: int = 0) -> "Trajectory":
        """The trajectory of a path of shape (2, n), or of the engine's rows, cut where it fails."""
        rows = path if len(path) == 3 else np.vstack([path, np.arange(1, path.shape[1] + 1)])
        path, result = rows[:2], fold(replace(task, steps=path.shape[1] - 1), [rows[..., None]])
        last = result.failed_at[0]
        if np.isfinite(last):
            path = path[:, : int(last) + np.isfinite(path[:, int(last)]).all()]
        with np.errstate(all="ignore"):
            values = task.surface.function.value(path)
        at, left_at = min(last, result.reached_at[0]), result.records["left_at"][0]
        return cls(
            points=path.T.copy(),
            values=values,
            outcome=Outcome(result.outcome[0]),
            at=int(at) if np.isfinite(at) else None,
            left_at=int(left_at) if left_at < path.shape[1] else None,
            spent=np.r_[0, rows[2, : path.shape[1] - 1]].astype(int),
            seed=seed,
            start=start,
        )

    @property
    def failed(self) -> bool:
        return self.outcome >= Outcome.DIVERGED

    @property
    def evaluations(self) -> int:
        """Those made until it arrived, failed or ended."""
        return int(self.spent[: None if self.at is None else self.at + 1][-1])

    def __str__(self) -> str:
        if self.at is not None:
            return f"{self.outcome} at step {self.at}"
        return str(self.outcome) + (", left the domain" if self.left_at is not None else "")


@dataclass(frozen=True)
class Runs:
    """What one optimizer did: a trajectory per start and seed. An overlay has no optimizer."""

    label: str
    key: str
    trajectories: Sequence[Trajectory]
    optimizer: Stepper | None = None

    @classmethod
    def of(cls, task: Task, optimizer: Stepper, seeds: Sequence[int] = (0,)) -> "Runs":
        """Run an optimizer from each start, once for each seed that matters."""
        seeds = seeds if task.is_random(optimizer) else seeds[:1]
        paths = numpy_engine.paths(Batch.from_start(task, optimizer, seeds))
        cases = enumerate(product(range(len(task.starts)), seeds))
        each = [Trajectory.of(task, paths[..., run], seed, start) for run, (start, seed) in cases]
        return cls(optimizer.label, optimizer.key, each, optimizer)

    @cached_property
    def by_start(self) -> list["Runs"]:
        groups = groupby(self.trajectories, lambda trajectory: trajectory.start)
        return [replace(self, trajectories=list(group)) for _, group in groups]

    @property
    def source(self) -> str:
        return self.optimizer.source if self.optimizer else self.key

    @property
    def rate(self) -> float | None:
        return self.optimizer.rate if self.optimizer else None

    @property
    def points(self) -> Array:
        return self.trajectories[0].points

    @property
    def values(self) -> Array:
        return self.trajectories[0].values

    @property
    def outcome(self) -> Outcome:
        return self.trajectories[0].outcome

    @property
    def rate_text(self) -> str:
        return self.optimizer.rate_text if self.optimizer else ""

    @cached_property
    def costly(self) -> bool:
        """Whether its steps cost other than one evaluation each."""
        return any((np.diff(trajectory.spent) != 1).any() for trajectory in self.trajectories)

    @property
    def evaluations(self) -> int:
        """The median over the seeds."""
        return round(np.median([trajectory.evaluations for trajectory in self.trajectories]))

    @property
    def cost_text(self) -> str:
        return f"{self.evaluations:,} evaluation{'s' * (self.evaluations != 1)}" * self.costly

    @property
    def costed_outcome(self) -> str:
        return f"{self.outcome_text} ({self.cost_text})" if self.costly else self.outcome_text

    @cached_property
    def outcome_text(self) -> str:
        if len(self.trajectories) == 1:
            return str(self.trajectories[0])
        outcomes = [trajectory.outcome for trajectory in self.trajectories]
        return ", ".join(
            f"{outcomes.count(kind)}/{len(outcomes)} {kind}" for kind in sorted(set(outcomes))
        )
