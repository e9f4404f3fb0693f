"""`compare`: optimizers tuned on some starts and judged on many others."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from trajviz.analyses import prepared
from trajviz.analyses.report import Report
from trajviz.config.sweeps import Compare
from trajviz.engine.outcomes import Outcome
from trajviz.errors import InputError
from trajviz.io.tables import Best, Table, percent, short
from trajviz.optimizers.settings import joined
from trajviz.optimizers.specs import Optimizer
from trajviz.progress import tracked
from trajviz.studies import comparison, locating, population, setup
from trajviz.studies.comparison import Result
from trajviz.studies.variations import Variation
from trajviz.surfaces.catalogue import PAPER_SURFACES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trajviz.plotting.layout import Layout

VALUES_PER_PARAMETER = 4
MAX_RESULTS = 50_000_000


class Comparison(Report):
    """`results[surface][optimizer]` is a `Result`. `ranks` has one entry per optimizer."""

    def __init__(self, experiment: Compare) -> None:
        surfaces = [locating.portable(surface) for surface in experiment.on or PAPER_SURFACES]
        tasks = [setup.make_task(surface, experiment, view="domain") for surface in surfaces]
        self.optimizers = setup.make_optimizers(experiment.optimizers, tasks[0], traced=True)
        experiment = prepared.saved_form(experiment, self.optimizers, on=surfaces)
        others = _other_parameters(experiment, self.optimizers)
        self.budget = population.RATES * max(math.prod(map(len, o.values())) for o in others)
        pairs = [
            (task, *each) for task in tasks for each in zip(self.optimizers, others, strict=True)
        ]
        if len(pairs) * experiment.starts > MAX_RESULTS:
            raise InputError(f"surfaces x optimizers x starts is over the limit of {MAX_RESULTS:,}")
        runs = len(pairs) * (experiment.starts + self.budget * population.STARTS)
        population.check_work(runs, experiment.steps)
        jobs = [
            partial(population.tune, task, optimizer, experiment.seed, self.budget, varied)
            if experiment.tune != "off" and (optimizer.needs_tuning or varied)
            else None
            for task, optimizer, varied in pairs
        ]
        self.experiment, found = prepared.remembering(experiment, jobs, tasks)
        results = [
            Result.measure(task, optimizer.setting(**settings), experiment.starts, experiment.seed)
            for (task, optimizer, _), settings in tracked(zip(pairs, found, strict=True), "testing")
        ]
        count = len(self.optimizers)
        self.results = [results[first : first + count] for first in range(0, len(results), count)]
        self._tuned = [
            optimizer.tuned in s for optimizer, s in zip(self.optimizers, found, strict=False)
        ]
        self._varied = list(dict.fromkeys(name for varied in others for name in varied))
        self.merits = comparison.merits(self.results)
        self.ranks = comparison.ranks(self.merits)

    def rank_text(self, index: int) -> str:
        return "=" * (self.ranks.count(self.ranks[index]) > 1) + str(self.ranks[index])

    def method(self) -> str:
        tasks = [row[0].task for row in self.results]
        problem = tasks[0].summary(f"{self.experiment.starts:,} random starts")
        what = " and ".join(["lr", *self._varied])
        budget = f"best, {self.budget} settings of {what} each, on {population.STARTS} other starts"
        tolerances = " or ".join(dict.fromkeys(f"{task.tolerance:g}" for task in tasks))
        goals = " or ".join(dict.fromkeys(task.surface.goal for task in tasks))
        return (
            f"{problem}. "
            f"{prepared.tuning_text(self.optimizers, self._tuned, budget)} "
            f"Success: stays within {tolerances} of {goals}. "
            "Rank: by the area under the data profile; = marks a tie in a paired test (level 0.05)."
        )

    def table(self) -> Table:
        headers = ["surface", "optimizer", "lr", "success", "95% CI", "steps", "evals", "final gap"]
        rows = [row for results in self.results for row in self._rows(results)]
        for place, index in enumerate(np.argsort(-self.merits.mean(axis=1), kind="stable")):
            results = [row[index] for row in self.results]
            success = percent(float(np.mean([result.success for result in results])))
            diverged = percent(float(np.mean([r.share(Outcome.DIVERGED) for r in results])))
            text = f"{self.rank_text(index)} ({self.merits[index].mean():.3f})"
            rank = Best(text) if self.ranks[index] == 1 else text
            name = self.optimizers[index].label
            rows.append(["" if place else "overall", name, "", success, *4 * [""], diverged, rank])
        note = f"{self.method()} Steps and gradient evaluations are medians over the successes."
        return Table([*headers, "diverged", "rank (area)"], rows, note=note)

    def _rows(self, results: Sequence[Result]) -> list[list[str]]:
        """Bold marks the best success and gap, and the least cost among the most successful."""
        leader = max(results, key=lambda result: result.success)
        contenders = [r for r in results if r.success and r.interval[1] >= leader.interval[0]]
        lowest = min(max(result.median_gap, result.task.floor) for result in results)

        def cell(text: str, best: bool) -> str:
            return Best(text) if best and text != "-" else text

        def cost(result: Result, name: str) -> str:
            least = min((getattr(contender, name) for contender in contenders), default=None)
            best = any(result is c for c in contenders) and getattr(result, name) == least
            return cell(short(getattr(result, name), ".0f"), best)

        rows: list[list[str]] = []
        for result in results:
            optimizer, floor = result.optimizer, result.task.floor
            extra = {k: v for k, v in optimizer.settings.items() if k in self._varied}
            gap = f"<{floor:.0e}" if result.median_gap < floor else short(result.median_gap, ".1e")
            rows.append(
                [
                    ""
                    if rows
                    else textwrap.shorten(result.task.surface.name, 24, placeholder=" ..."),
                    optimizer.label,
                    ", ".join(
                        filter(None, [optimizer.rate_text.removeprefix("lr "), joined(extra)])
                    ),
                    cell(percent(result.success), result.success == leader.success > 0),
                    "{:.1f}-{:.1f}".format(*(100 * end for end in result.interval)),
                    cost(result, "median_steps"),
                    cost(result, "median_evaluations"),
                    cell(gap, max(result.median_gap, floor) == lowest),
                    percent(result.share(Outcome.DIVERGED)),
                    "",
                ]
            )
        return rows

    def caption(self) -> str:
        rates = " ".join(
            f"On {row[0].task.surface.name}: "
            + "; ".join(f"{r.optimizer.label} {joined(r.optimizer.settings, ', ')}" for r in row)
            + "."
            for row in self.results
        )
        defaults = prepared.settings_text(self.optimizers)
        return f"Success rates and data profile. {self.method()} {rates} Otherwise {defaults}"

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "surface": result.task.surface.name,
                "optimizer": result.optimizer.key,
                "lr": result.optimizer.rate,
                "settings": joined(result.optimizer.settings),
                "starts": len(result.outcome),
                "success": result.success,
                "success_low": result.interval[0],
                "success_high": result.interval[1],
                "median_steps": result.median_steps,
                "median_evaluations": result.median_evaluations,
                "median_final_gap": result.median_gap,
                "diverged": result.share(Outcome.DIVERGED),
                "undefined": result.share(Outcome.UNDEFINED),
                "rank": rank,
            }
            for row in self.results
            for result, rank in zip(row, self.ranks, strict=True)
        ]

    def draw(self, layout: "Layout") -> None:
        from trajviz.plotting import ranking as figure

        figure.draw(layout, self.results, [*map(self.rank_text, range(len(self.ranks)))])
        layout.text(self.method())

    def draw_on(self, ax: "Axes") -> "Axes":
        from trajviz.plotting import ranking as figure

        figure.draw_profile(ax, self.results, self.style)
        ax.legend(frameon=False)
        return ax


def _other_parameters(experiment: Compare, optimizers: Sequence[Optimizer]) -> list[dict[str, Any]]:
    """For each optimizer, values to try of the varied parameters that it has and was not given."""
    variations = [Variation.parse(text, [o.rule for o in optimizers]) for text in experiment.vary]
    if variations and experiment.tune == "off":
        raise InputError("vary names what to tune, so it cannot go with tune off")
    others: list[dict[str, Any]] = [{} for _ in optimizers]
    for variation in variations:
        if variation.name == "lr":
            raise InputError("lr is always tuned; vary names a further parameter, such as beta1")
        for optimizer, values in zip(optimizers, others, strict=True):
            rule = optimizer.rule
            if variation.parameter(rule) and variation.name not in optimizer.settings:
                tried = variation.values(rule, VALUES_PER_PARAMETER)
                default = getattr(rule, variation.name)
                if not variation.numbers and default is not None:
                    tried[np.abs(tried - default).argmin()] = default
                values[variation.name] = tried
    return others
