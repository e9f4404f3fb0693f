"""`run`: the paths of some optimizers from one start."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trajviz.analyses.prepared import goal_text, point_text, prepare, saved_form, settings_text
from trajviz.analyses.report import DATA_VERSION, Report
from trajviz.config.paths import MAX_POINTS, Overlay, Plot, Run
from trajviz.errors import InputError
from trajviz.io import overlays
from trajviz.io.tables import Table, short, to_csv, to_json
from trajviz.optimizers import specs
from trajviz.studies.runs import Runs, judge


class Paths(Report):
    """A sequence of `Runs`, one per optimizer. Index it by position or by name."""

    def __init__(self, experiment: Run) -> None:
        experiment = saved_form(experiment, specs.resolve(experiment.optimizers))
        count = len(experiment.optimizers)
        if count * experiment.seeds * experiment.steps > MAX_POINTS:
            raise InputError(f"optimizers x seeds x steps is over the limit of {MAX_POINTS:,}")
        imported = [
            overlay
            for given in experiment.overlay
            for overlay in (overlays.read(given) if isinstance(given, str) else [given])
        ]
        self.prepared = prepared = prepare(experiment.replace(overlay=imported))
        self.experiment = prepared.experiment
        self.task = prepared.task
        seeds = range(experiment.seed, experiment.seed + experiment.seeds)
        self.runs = [prepared.runs(index, seeds) for index in range(count)]
        self.runs += map(self._imported, imported)

    def _imported(self, overlay: Overlay) -> Runs:
        return Runs(overlay.label, overlay.label, [judge(self.task, np.transpose(overlay.points))])

    def __len__(self) -> int:
        return len(self.runs)

    def __iter__(self) -> Iterator[Runs]:
        return iter(self.runs)

    def __getitem__(self, which: int | str) -> Runs:
        return self.runs[specs.pick(which, self.runs)[0] if isinstance(which, str) else which]

    @property
    def subject(self) -> str:
        return self.task.surface.stem

    def plot(self, ax: Any = None, **look: Any) -> Any:
        """Draw these paths, with any option of `trajviz.plot`. Nothing is tuned again."""
        if isinstance(self.experiment, Plot) and not look:
            return super().plot(ax)
        shared = Plot.fields().keys() & self.experiment.fields().keys()
        settings = {name: getattr(self.experiment, name) for name in shared}
        return Plot.from_table(settings | look).build().plot(ax)

    def method(self) -> str:
        """The problem and the tuning, in a line or two."""
        task, seeds = self.task, self.experiment.seeds
        clauses = [task.summary(point_text(task.surface.start))]
        if seeds > 1:
            clauses.append(f"{seeds} seeds (median and quartiles)")
        return f"{', '.join(clauses)}. {self.prepared.tuning_text()} {task.criterion}"

    def table(self) -> Table:
        surface = self.task.surface
        compared = self.experiment.tune == "smooth" and any(runs.choice for runs in self.runs)
        headers = ["optimizer", "lr", "outcome", "final f - f*"] + compared * ["at its best rate"]
        rows = []
        for runs in self.runs:
            ends = [
                t.values[-1] - surface.minimum if not t.failed else np.inf
                for t in runs.trajectories
            ]
            row = [
                runs.label,
                runs.rate_text.removeprefix("lr "),
                runs.outcome_text,
                short(np.median(ends)),
            ]
            rows.append(row + compared * [_fastest(runs)])
        return Table(headers, rows, goal_text(self.task), self.method())

    def caption(self) -> str:
        surface = self.task.surface
        star = "global minima" if surface.known else "the lowest points found"
        return (
            f"Paths on {surface.name}. The circle marks the start, stars mark {star}, and small "
            f"markers steps 1, 3, 10, 30 and so on. {self.method()} "
            f"{settings_text(self.prepared.optimizers)}"
        )

    def to_csv(self) -> str:
        rows = (
            (runs.key, step, x, y, f, trajectory.seed)
            for runs in self.runs
            for trajectory in runs.trajectories
            for step, (x, y, f) in enumerate(np.c_[trajectory.points, trajectory.values].tolist())
        )
        return to_csv(["optimizer", "step", "x", "y", "f", "seed"], rows)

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
                "outcome": str(trajectory.outcome),
                "outcome_step": trajectory.at,
                "left_domain_at": trajectory.left_at,
                "x": trajectory.points[:, 0].tolist(),
                "y": trajectory.points[:, 1].tolist(),
                "f": trajectory.values.tolist(),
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
                "minimum": surface.minimum,
                "minimum_is_global": surface.known,
                "runs": self.records(),
            }
        )

    def arrays(self) -> dict[str, Any]:
        every = [(runs, trajectory) for runs in self.runs for trajectory in runs.trajectories]
        length = max(self.task.steps + 1, *(len(trajectory.points) for _, trajectory in every))
        table = np.full((len(every), length, 3), np.nan)
        for row, (_, trajectory) in zip(table, every, strict=True):
            row[: len(trajectory.points)] = np.c_[trajectory.points, trajectory.values]
        return {
            "optimizer": [runs.key for runs, _ in every],
            "lr": [np.nan if runs.rate is None else runs.rate for runs, _ in every],
            "seed": [trajectory.seed for _, trajectory in every],
            "outcome": [str(trajectory.outcome) for _, trajectory in every],
            "path": table[..., :2],
            "f": table[..., 2],
        }


def _fastest(runs: Runs) -> str:
    if runs.choice is None:
        return ""
    steps = runs.choice.fastest_steps
    ending = f"{steps:.0f} step{'s' * (steps != 1)}" if np.isfinite(steps) else "not reached"
    return f"{ending} at {runs.choice.fastest_rate:g}"
