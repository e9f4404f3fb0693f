"""What `basins` and `sensitivity` share: one surface, and rates tuned on many starts."""

from collections.abc import Callable
from functools import partial
from typing import Any

from trajviz.analyses import prepared
from trajviz.analyses.report import Report
from trajviz.optimizers.specs import Optimizer
from trajviz.studies import locating, population, setup

POPULATION_BUDGET = f"best, {population.RATES} rates on {population.STARTS} other starts"


class Mapped(Report):
    def __init__(self, experiment: Any) -> None:
        surface = locating.portable(experiment.surface)
        start = getattr(experiment, "start", None)
        self.task = setup.make_task(surface, experiment, start, experiment.view)
        self.optimizers = setup.make_optimizers(experiment.optimizers, self.task, traced=True)
        self.experiment = experiment.replace(surface=surface)

    def tune(self, wanted: Callable[[Optimizer], bool] = lambda _: True) -> None:
        experiment = prepared.saved_form(self.experiment, self.optimizers)
        jobs = [
            partial(population.tune, self.task, optimizer, experiment.seed)
            if experiment.tune != "off" and optimizer.needs_tuning and wanted(optimizer)
            else None
            for optimizer in self.optimizers
        ]
        self.experiment, found = prepared.remembering(experiment, jobs, [self.task])
        self.optimizers = [o.setting(**s) for o, s in zip(self.optimizers, found, strict=True)]
        self.tuning = prepared.tuning_text(self.optimizers, [*map(bool, found)], POPULATION_BUDGET)

    @property
    def subject(self) -> str:
        return self.task.surface.stem
