"""`run` and `plot`: the paths of some optimizers from one start."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from trajviz.analyses import setup, varying
from trajviz.analyses.report import DATA_VERSION, Report, settings_text
from trajviz.config.keywords import PlotOptions
from trajviz.config.paths import MAX_POINTS, Overlay, PathFigure, Plot, Run
from trajviz.engine import quantities
from trajviz.engine.trajectories import Runs, Trajectory
from trajviz.errors import InputError
from trajviz.io import overlays
from trajviz.io.tables import Table, short, to_csv, to_json
from trajviz.optimizers import specs
from trajviz.surfaces import Lowest
from trajviz.tuning import one_start

if TYPE_CHECKING:
    from trajviz.plotting.layout import Layout


class Paths(Report[Run]):
    """A sequence of `Runs`, one per optimizer. Index it by position or by name."""

    names_surface = True

    def __init__(self, experiment: Run) -> None:
        given = specs.resolve(experiment.optimizers)
        named, starts = varying.ladders(given, experiment.vary), len(experiment.start) or 1
        if len(named) * starts * experiment.seeds * experiment.steps > MAX_POINTS:
            raise InputError(
                f"optimizers x starts x seeds x steps is over the limit of {MAX_POINTS:,}"
            )
        if (highlight := getattr(experiment, "highlight", None)) and not experiment.overlay:
            specs.pick(highlight, named)
        saved = setup.loaded(experiment)
        self.task = task = setup.make_task(saved.surface, saved, saved.start)
        imported = _overlays(experiment.overlay, task.surface.function.variables, len(named))
        saved = saved.replace(overlay=imported)
        named = setup.make_optimizers(named, task)
        if experiment.seeds > 1 and not any(map(task.is_random, named)):
            raise InputError(
                "several seeds need noise, minibatches or an optimizer that draws random numbers; "
                "otherwise they all give the same path"
            )
        if isinstance(experiment, PathFigure):  # A typing error must not wait for the tuning.
            self.experiment = experiment
            _ = self.style, [quantities.named(name, task, named) for name in experiment.show]
        self.tuning = one_start.tuned(saved, task, named)
        self.experiment = self.tuning.experiment
        if experiment.vary:
            self.experiment = self.experiment.replace(optimizers=list(map(specs.Spec.of, given)))
        seeds = range(experiment.seed, experiment.seed + experiment.seeds)
        self.runs = [Runs.of(task, optimizer, seeds) for optimizer in self.tuning.optimizers]
        self.runs += map(self._imported, imported)

    def _imported(self, overlay: Overlay) -> Runs:
        path = Trajectory.of(self.task, np.transpose(overlay.points))
        return Runs(overlay.label, overlay.label, [path])

    def __len__(self) -> int:
        return len(self.runs)

    def __iter__(self) -> Iterator[Runs]:
        return iter(self.runs)

    def __getitem__(self, which: int | str) -> Runs:
        return self.runs[specs.pick(which, self.runs)[0] if isinstance(which, str) else which]

    @property
    def subject(self) -> str:
        return self.task.surface.stem

    def plot(self, ax: Any = None, **options: Unpack[PlotOptions]) -> Any:
        """Draw these paths, with any option of `trajviz.plot`. A new look keeps the rates."""
        if isinstance(self.experiment, Plot) and not options:
            return super().plot(ax)
        shared = Plot.fields().keys() & self.experiment.fields().keys()
        settings = {name: getattr(self.experiment, name) for name in shared}
        return Paths.of(Plot.from_table({**settings, **options})).plot(ax)

    def draw(self, layout: "Layout") -> None:
        from trajviz.plotting import arrangements

        if not isinstance(self.experiment, Plot):
            raise InputError(f"{self.experiment.command} makes no still figure; use plot")
        arrangements.draw(layout, self.task, self.runs, self.experiment)
        layout.note(self.method())

    def draw_on(self, ax: Any) -> Any:
        from trajviz.plotting import arrangements

        assert isinstance(self.experiment, Plot)
        arrangements.draw_on(ax, self.task, self.runs, self.experiment)
        return ax

    def method(self) -> str:
        """The problem and the tuning, in a line or two."""
        task, seeds = self.task, self.experiment.seeds
        clauses = [task.summary()]
        if seeds > 1:
            clauses.append(f"{seeds} seeds (median and quartiles)")
        costs = " Steps cost one evaluation each, unless a count is given." * self._costs_differ
        limits = " Dashed: the sharpness at which SGD (2/lr) or momentum becomes unstable."
        limits *= "sharpness" in getattr(self.experiment, "show", ()) and any(
            quantities.stability_limit(task, runs.optimizer) is not None for runs in self.runs
        )
        return f"{', '.join(clauses)}. {self.tuning} {task.criterion}{costs}{limits}"

    @property
    def _costs_differ(self) -> bool:
        return any(runs.costly for runs in self.runs)

    def table(self) -> Table:
        surface = self.task.surface
        level = None if surface.lowest == Lowest.NONE else surface.minimum
        rows = []
        for runs in self.runs:
            end = np.median([np.inf if t.failed else t.values[-1] for t in runs.trajectories])
            final = short(end) if level is None else self.task.gap_text(end - level)
            rate = runs.optimizer.rate_cell if runs.optimizer else ""
            rows.append([runs.label, rate, runs.costed_outcome, final])
        headers = ["optimizer", "lr", "outcome", "final f" if level is None else "final f - f*"]
        return Table(headers, rows, surface.description, self.method())

    def description(self) -> str:
        surface = self.task.surface
        stars = "global minima" if surface.known else "the lowest minima found"
        stars = f"stars mark {stars}, " if surface.starred else ""
        circles = (
            "Circles mark the starts" if self.task.further_starts else "The circle marks the start"
        )
        dots = getattr(self.experiment, "dots", False)
        marked = "dots every step" if dots else "small markers steps 1, 3, 10, 30 and so on"
        outcomes = " ".join(f"{runs.label}: {runs.costed_outcome}." for runs in self.runs)
        return (
            f"Paths on {surface.label}. {circles}, {stars}and {marked}. {self.method()} "
            f"{outcomes} {settings_text(self.tuning.optimizers)}"
        )

    def to_csv(self) -> str:
        several = bool(self.task.further_starts)
        rows = (
            (runs.key, step, x, y, f, trajectory.seed, *[trajectory.start] * several)
            for runs in self.runs
            for trajectory in runs.trajectories
            for step, (x, y, f) in enumerate(np.c_[trajectory.points, trajectory.values].tolist())
        )
        return to_csv(["optimizer", "step", "x", "y", "f", "seed", *["start"] * several], rows)

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "optimizer": runs.key,
                "label": runs.label,
                "parameters": {
                    k: v if isinstance(v, int | float | str | tuple | None) else str(v)
                    for k, v in runs.optimizer.values.items()
                }
                if runs.optimizer
                else {},
                "seed": trajectory.seed,
                "start": trajectory.start,
                "outcome": str(trajectory.outcome),
                "outcome_step": trajectory.at,
                "left_domain_at": trajectory.left_at,
                "x": trajectory.points[:, 0].tolist(),
                "y": trajectory.points[:, 1].tolist(),
                "f": trajectory.values.tolist(),
                "evaluations": trajectory.spent.tolist(),
            }
            for runs in self.runs
            for trajectory in runs.trajectories
        ]

    def to_json(self) -> bytes:
        surface = self.task.surface
        return to_json(
            {
                "version": DATA_VERSION,
                "experiment": self.experiment.to_table(),
                "formula": surface.formula,
                "variables": surface.function.variables,
                "minimum": None if surface.lowest == Lowest.NONE else surface.minimum,
                "minimum_is_global": surface.known,
                "runs": self.records(),
            }
        )

    def arrays(self) -> dict[str, Any]:
        every = [(runs, trajectory) for runs in self.runs for trajectory in runs.trajectories]
        length = max(self.task.steps + 1, *(len(trajectory.points) for _, trajectory in every))
        table = np.full((len(every), length, 4), np.nan)
        for row, (_, trajectory) in zip(table, every, strict=True):
            row[: len(trajectory.points)] = np.c_[
                trajectory.points, trajectory.values, trajectory.spent
            ]
        return {
            "optimizer": [runs.key for runs, _ in every],
            "lr": [np.nan if runs.rate is None else runs.rate for runs, _ in every],
            "seed": [trajectory.seed for _, trajectory in every],
            "start": [trajectory.start for _, trajectory in every],
            "outcome": [str(trajectory.outcome) for _, trajectory in every],
            "path": table[..., :2],
            "f": table[..., 2],
            "evaluations": table[..., 3],
        }


def _overlays(
    given: Sequence[str | Overlay], variables: Sequence[str], others: int
) -> list[Overlay]:
    found: list[Any] = []
    for each in given:
        found += [each] if isinstance(each, Overlay) else overlays.read(each, variables).items()
        if others + len(found) > specs.MAX_OPTIMIZERS:
            raise InputError(
                f"optimizers and overlays are over the limit of {specs.MAX_OPTIMIZERS}"
            )
    return [o if isinstance(o, Overlay) else Overlay(label=o[0], points=o[1]) for o in found]
