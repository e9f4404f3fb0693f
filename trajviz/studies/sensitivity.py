"""The result as a function of one parameter or two."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trajviz.engine.outcomes import Outcome
from trajviz.engine.reference import Batch
from trajviz.engine.step import Task
from trajviz.engine.sweep import sweep
from trajviz.optimizers.specs import Optimizer
from trajviz.studies import population
from trajviz.tracing import Array


@dataclass(frozen=True)
class Response:
    """Each array has one axis per varied parameter, and sums up the starts."""

    optimizer: Optimizer
    axes: Mapping[str, Array]
    gap: Array
    """The median final |f - f*|: infinite where at least half of the runs fail."""
    reached: Array
    diverged: Array
    undefined: Array
    """Shares of the starts."""

    @classmethod
    def measure(
        cls, task: Task, optimizer: Optimizer, axes: Mapping[str, Array], starts: Array, seed: int
    ) -> "Response":
        count = starts.shape[1]
        settings = np.meshgrid(*axes.values(), indexing="ij")
        varied = {
            name: np.repeat(values, count) for name, values in zip(axes, settings, strict=True)
        }
        seeds = population.noise_seeds(task, seed, count)
        batch = Batch(task, optimizer, np.tile(starts, settings[0].size), varied, seeds)
        ends = sweep(batch, population.summary)
        outcome, gap = (
            ends[name].reshape(*settings[0].shape, count) for name in ("outcome", "gap")
        )
        kinds = Outcome.REACHED, Outcome.DIVERGED, Outcome.UNDEFINED
        shares = [np.mean(outcome == kind, axis=-1) for kind in kinds]
        return cls(optimizer, axes, np.median(gap, axis=-1), *shares)

    def setting_at(self, flat_index: int) -> dict[str, float]:
        place = np.unravel_index(flat_index, self.gap.shape)
        return {name: float(v[i]) for (name, v), i in zip(self.axes.items(), place, strict=True)}
