"""`compare`: optimizers tuned on some starts and ranked on many others, by the same measure."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from trajviz.analyses import setup
from trajviz.analyses.ranking import Ranking, Result, Score
from trajviz.analyses.report import Report, settings_text
from trajviz.analyses.tournament import Tournament, checks_of
from trajviz.config.sweeps import Compare
from trajviz.engine.outcomes import Outcome
from trajviz.errors import InputError
from trajviz.io.tables import Best, Table, listed, percent, short
from trajviz.optimizers import specs
from trajviz.optimizers.settings import joined
from trajviz.surfaces import Rectangle, catalogue
from trajviz.tuning.space import Variation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trajviz.plotting.layout import Layout
    from trajviz.plotting.ranking import Standings


class Comparison(Report[Compare]):
    """`results[surface][optimizer]` is a `Result`, and `ranking` orders the optimizers.

    `checks` holds such results for other budgets and tolerances, each tuned afresh where the
    `budget` allows. Among many optimizers, those far behind there get a shorter search.
    """

    def __init__(self, experiment: Compare) -> None:
        saved = setup.loaded(experiment.replace(on=experiment.on or catalogue.PAPER_SURFACES))
        region = Rectangle(*experiment.region) if experiment.region else None
        tasks = setup.make_tasks(saved.on, saved, _angles(experiment), region=region)
        named = specs.resolve(experiment.optimizers)
        checked = experiment.checks and len(named) > 1
        variants = [{"": task, **(checks_of(task) if checked else {})} for task in tasks]
        longest = max(task.steps for task in variants[0].values())
        self.optimizers = setup.make_optimizers(named, tasks[0], experiment.vary, longest)
        for task in tasks[1:]:
            setup.check_rows(task, self.optimizers)
        variations = [Variation.parse(text, self.optimizers) for text in experiment.vary]
        if any(variation.name == "lr" for variation in variations):
            raise InputError("lr is always tuned; vary names a further parameter, such as eps")
        tournament = Tournament(saved, variants, region, self.optimizers, variations)
        self.budget = tournament.budget
        self.tuning, self.checks = tournament.played()
        self.experiment = self.tuning.experiment
        self.results = self.checks.pop("")
        self.ranking = Ranking.of(self.results)

    def verdict(self) -> str:
        """What is safe to claim, in plain words."""
        if len(self.optimizers) == 1:
            return ""
        leaders = {name: Ranking.of(results).leaders for name, results in self.checks.items()}
        same = [name for name, found in leaders.items() if {*found} == {*self.ranking.leaders}]
        sentences = [f"{self._leading(self.ranking.leaders)}."]
        if same:
            sentences.append(f"That holds {listed([f'with {name}' for name in same])}.")
        for name in (name for name in leaders if name not in same):
            sentences.append(f"With {name}, {self._leading(leaders[name])}.")
        if not self.checks:
            sentences.append("Other budgets and tolerances were not checked.")
        elif self.experiment.tuned and not self.budget.retunes:
            sentences.append("These checks keep the tuned settings.")
        level = [row for row in self.results if len(Ranking.of([row]).leaders) == len(row)]
        unsolved = [row for row in self.results if not any(result.arrives for result in row)]
        if names := [_name(row) for row in level]:
            sentences.append(f"{listed(names, 8)} separate{'s' * (len(names) == 1)} nobody.")
        if names := [_name(row) for row in unsolved]:
            sentences.append(
                f"No run arrives on {listed(names, 8)}, so only nearness scores there."
            )
        return " ".join(sentences)

    def _leading(self, leaders: Sequence[int]) -> str:
        labels = [self.optimizers[index].label for index in leaders]
        return f"{labels[0]} leads" if len(labels) == 1 else f"{listed(labels, 6)} tie for the lead"

    def method(self) -> str:
        tasks = [row[0].task for row in self.results]
        region = self.experiment.region
        where = " in [{:g}, {:g}] x [{:g}, {:g}]".format(*region) if region else ""
        problem = tasks[0].summary(f"{self.experiment.starts:,} random starts{where}")
        tolerances = " or ".join(dict.fromkeys(f"{task.tolerance:g}" for task in tasks))
        goals = " or ".join(dict.fromkeys(task.surface.lowest.value for task in tasks))
        caveats = [f" {task.surface.name[:40]}: {task.surface.caveat}" for task in tasks]
        return (
            f"{problem}. {self.tuning} Success: stays within {tolerances} of {goals}. "
            f"Score: the percentage of {tasks[0].steps:,} evaluations left on arrival, "
            "which is the area under the data profile; a miss scores under 1, by its nearness. "
            "Intervals (95%), ties (=) and ranges of ranks cover both the starts and the tuning."
            + "".join(
                text for text, task in zip(caveats, tasks, strict=True) if task.surface.caveat
            )
        )

    def table(self) -> Table:
        headers = ["surface", "optimizer", "lr", "also tuned", "score", "success", "95% CI"]
        headers += [
            "evaluations" if self._costs_differ else "steps",
            "final gap",
            "diverged",
            "rank",
        ]
        rows = [row for results in self.results for row in self._rows(results)]
        for place, index in enumerate(self.ranking.order if len(self.results) > 1 else ()):
            results = [row[index] for row in self.results]
            success = percent(float(np.mean([result.success for result in results])))
            diverged = percent(float(np.mean([r.share(Outcome.DIVERGED) for r in results])))
            score, rank = _standing(self.ranking, index)
            name, label = "" if place else "overall", self.optimizers[index].label
            rows.append([name, label, "", "", score, success, "", "", "", diverged, rank])
        median = f"{headers[7].title()} are the median over the successes."
        note = f"{self.verdict()} {self.method()} {median}"
        return Table(headers, rows, note=note.strip())

    @property
    def _costs_differ(self) -> bool:
        return any((r.evaluations != r.reached_at).any() for row in self.results for r in row)

    def _rows(self, results: Sequence[Result]) -> list[list[str]]:
        ranking, rows = Ranking.of([results]), []
        for index, result in enumerate(results):
            optimizer = result.optimizer
            given = {*self.optimizers[index].settings, optimizer.rate_name}
            score, rank = _standing(ranking, index)
            rows.append(
                [
                    "" if index else _name(results),
                    optimizer.label,
                    optimizer.rate_cell,
                    joined({k: v for k, v in optimizer.settings.items() if k not in given}),
                    score,
                    percent(result.success),
                    "{:.1f}-{:.1f}".format(*(100 * end for end in result.success_interval)),
                    short(result.median_evaluations, ".0f"),
                    result.task.gap_text(result.median_gap),
                    percent(result.share(Outcome.DIVERGED)),
                    rank,
                ]
            )
        return rows

    def description(self) -> str:
        settings = " ".join(
            f"On {row[0].task.surface.label}: "
            + "; ".join(f"{r.optimizer.label} {joined(r.optimizer.settings, ', ')}" for r in row)
            + "."
            for row in self.results
        )
        untuned = settings_text(self.optimizers, omit=self.tuning.names)
        parts = "Scores and data profile.", self.verdict(), self.method(), settings
        return " ".join(filter(None, [*parts, untuned and f"Otherwise {untuned}"]))

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "surface": result.task.surface.label,
                "optimizer": result.optimizer.key,
                "lr": result.optimizer.rate,
                "settings": joined(result.optimizer.settings),
                "starts": len(result.outcome),
                "success": result.success,
                "success_low": result.success_interval[0],
                "success_high": result.success_interval[1],
                "median_steps": result.median_steps,
                "median_evaluations": result.median_evaluations,
                "median_final_gap": result.median_gap,
                "diverged": result.share(Outcome.DIVERGED),
                "undefined": result.share(Outcome.UNDEFINED),
                "rank": rank,
                "score": score.mean,
                "score_low": max(0.0, score.mean - score.error),
                "score_high": min(100.0, score.mean + score.error),
                "surface_rank": own_rank,
            }
            for row, own in ((row, Ranking.of([row])) for row in self.results)
            for result, rank, score, own_rank in zip(
                row, self.ranking.ranks, own.scores, own.ranks, strict=True
            )
        ]

    def _standings(self) -> "Standings":
        from trajviz.plotting.ranking import Standings

        ranking, order = self.ranking, self.ranking.order
        columns = [[row[index] for row in self.results] for index in order]
        return Standings(
            optimizers=[self.optimizers[index] for index in order],
            surfaces=[row[0].task.surface.title.replace("turned ", "") for row in self.results],
            scores=np.array([[Score.of([result]).mean for result in c] for c in columns]),
            overall=[str(_standing(ranking, index)[0]) for index in order],
            ranks=[ranking.text(index) for index in order],
            evaluations=[np.concatenate([result.evaluations for result in c]) for c in columns],
            budget=self.experiment.steps,
        )

    def draw(self, layout: "Layout") -> None:
        self._standings().draw(layout)
        if (verdict := self.verdict()) and self.appearance.note:
            layout.text(verdict, color=layout.style.theme.ink)
        layout.note(self.method())

    def draw_on(self, ax: "Axes") -> "Axes":
        self._standings().draw_profile(ax, self.style)
        ax.legend(frameon=False)
        return ax


def _name(row: Sequence[Result]) -> str:
    surface = row[0].task.surface
    return surface.qualified(textwrap.shorten(surface.name, 24, placeholder=" ..."))


def _angles(experiment: Compare) -> list[float | None]:
    """One at random in each equal part of a quarter turn, which only swaps the coordinates."""
    if not (count := experiment.rotations):
        return [experiment.rotate]
    shares = np.random.default_rng([experiment.seed, 2, 1]).uniform(0.05, 0.95, count)
    return np.round(90 * (np.arange(count) + shares) / count, 1).tolist()


def _standing(ranking: Ranking, index: int) -> tuple[str, str]:
    """The cells for a score and its rank, in bold for the leaders."""
    score = ranking.scores[index]
    digits = 1 if max(each.mean for each in ranking.scores) >= 3 else 3
    cells = f"{score.mean:.{digits}f} ±{score.error:.{digits}f}", ranking.text(index)
    return (Best(cells[0]), Best(cells[1])) if index in ranking.leaders else cells
