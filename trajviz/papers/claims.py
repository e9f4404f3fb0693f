"""Turning a paper's sentences into tests on runs, and their results into verdicts."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple, Self

import numpy as np

from trajviz.analyses.ranking import Result, Score
from trajviz.engine.task import Task
from trajviz.io.tables import listed
from trajviz.optimizers.stepper import Stepper


class Finding(Enum):
    HOLDS = "holds"
    FAILS = "fails"
    OPEN = "too close to call"

    @classmethod
    def of_all(cls, parts: Sequence["Finding"]) -> "Finding":
        """For a claim that needs every one of its parts."""
        return next(
            kind for kind in (cls.FAILS, cls.OPEN, cls.HOLDS) if kind in (*parts, cls.HOLDS)
        )


class Standing(NamedTuple):
    """How an optimizer did on a surface."""

    score: Score
    success: tuple[float, float]
    """The interval for its share of successes."""

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(Score.of([result]), result.success_interval)

    @classmethod
    def from_start(cls, task: Task, optimizer: Stepper) -> Self:
        """From the surface's own start, where there is no sampling to be unsure about."""
        result = Result.measure(task, optimizer, [{}], np.tile(np.c_[[*task.surface.start]], 2), 0)
        return cls(Score.of([result]), (result.success, result.success))

    @property
    def mostly_arrives(self) -> Finding:
        low, high = self.success
        return Finding.HOLDS if low > 0.5 else Finding.FAILS if high < 0.5 else Finding.OPEN


Field = Mapping[str, Standing]
Test = Callable[[Field, Sequence[str], Sequence[str]], Finding]


def faster(field: Field, claimed: Sequence[str], rivals: Sequence[str]) -> Finding:
    """It holds if each claimed one beats every rival by score, and fails if a rival beats one."""

    def against(own: Score, rival: Score) -> Finding:
        if own.beats(rival):
            return Finding.HOLDS
        return Finding.FAILS if rival.beats(own) else Finding.OPEN

    return Finding.of_all(
        [against(field[a].score, field[b].score) for a in claimed for b in rivals]
    )


def reach(field: Field, claimed: Sequence[str], rivals: Sequence[str]) -> Finding:
    """Whether the claimed ones reach the minimum from most starts, and no rival does."""
    opposite = {Finding.HOLDS: Finding.FAILS, Finding.FAILS: Finding.HOLDS}
    unrivalled = [opposite.get(field[name].mostly_arrives, Finding.OPEN) for name in rivals]
    return Finding.of_all([*(field[name].mostly_arrives for name in claimed), *unrivalled])


def verdict(findings: Mapping[str, Finding]) -> str:
    """One word if every setting agrees, and otherwise what the claim depends on.

    Each finding is under the words that say how its setting departs from the first.
    """
    (_, usual), *others = findings.items()
    exceptions = [
        f"{kind.value} {listed(names)}"
        for kind in Finding
        if kind != usual and (names := [name for name, found in others if found == kind])
    ]
    return (
        f"depends: {usual.value} as set, but {'; '.join(exceptions)}" if exceptions else usual.value
    )
