"""The one measure of a run. Tuning raises it, tables report it, and ranks follow it."""

from collections.abc import Mapping

import numpy as np

from trajviz.engine.outcomes import COUNTED, DECISIVE, BatchResult
from trajviz.engine.task import Task
from trajviz.surfaces import Lowest
from trajviz.tracing import Array

NEAR_MISS = 1.0
"""The most points that a run can score without arriving."""

LONGEST_STEP = 0.1
"""Where f has no lowest point, a longer leap is always better and shows nothing. Progress then
counts only in steps up to this share of the domain."""

ALLOWANCE = 2
"""While it is tuned, a run that is not compiled stops after this many evaluations for each step."""


def watched(task: Task, cost: int | None) -> Mapping[str, str]:
    """The records that `score` needs."""
    leaps = {} if _has_bottom(task) else {"longest_step": "maximum"}
    return DECISIVE | leaps | (COUNTED if cost is None else {})


def _has_bottom(task: Task) -> bool:
    return task.surface.lowest in (Lowest.GLOBAL, Lowest.FOUND)


def score(result: BatchResult, cost: int | None) -> Array:
    """The percentage of its evaluations that each run had left on arriving. See `Stepper.cost`.

    The mean over starts is the area under the data profile. A run that does not arrive scores by
    its progress, which decides where nothing arrives.
    """
    spare = 100 * (1 - result.evaluations(cost) / result.task.steps)
    return np.maximum(spare, NEAR_MISS * np.where(result.reached, 1, progress(result).clip(0, 1)))


@np.errstate(all="ignore")
def progress(result: BatchResult) -> Array:
    """How far each run came, by the log of its late gap: 0 at its start and 1 at the tolerance.

    It is minus infinity for a run that fails, or ends beyond a real border.
    """
    task, counted, xp = result.task, result.inside, result.xp
    if not _has_bottom(task):
        counted = counted & (
            result.records["longest_step"] <= LONGEST_STEP * task.surface.domain.size
        )
    if task.surface.lowest in (Lowest.LOCAL, Lowest.NONE):
        fall = (result.first_gap - result.gap) / (task.surface.relief or 1)
        made = fall / (1 + xp.abs(fall))
    else:
        first = xp.maximum(xp.abs(result.first_gap), 10 * task.tolerance)
        late = xp.maximum(result.records["late_gap"], task.tolerance)
        made = xp.log(first / late) / xp.log(first / task.tolerance)
    return xp.where(counted, made, -np.inf)
