"""One surface of the page, with every optimizer tuned on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from trajviz.analyses.prepared import Prepared, point_text
from trajviz.config.surface_file import SurfaceFile
from trajviz.explorer import javascript
from trajviz.io import files
from trajviz.optimizers.specs import portable
from trajviz.plotting.scene import fitted_view
from trajviz.studies.runs import Runs
from trajviz.surfaces.constraints import Disc


@dataclass(frozen=True, eq=False)
class SurfaceTab:
    given: str | SurfaceFile
    prepared: Prepared
    switched_on: Sequence[int]

    @cached_property
    def runs(self) -> list[Runs]:
        """What the page opens with."""
        seeds = [self.prepared.experiment.seed]
        return [self.prepared.runs(index, seeds) for index in self.switched_on]

    @property
    def word(self) -> str:
        """The surface as a command line names it."""
        if isinstance(self.given, SurfaceFile):
            return self.given.formula
        return portable(self.given) if files.suffix_of(self.given) == "toml" else self.given.strip()

    @property
    def title(self) -> str:
        surface = self.prepared.task.surface
        return "Formula" if surface.name == surface.formula else surface.name

    def describe(self) -> dict[str, Any]:
        task, surface = self.prepared.task, self.prepared.task.surface
        framed, constraint = self.prepared.experiment.view is not None, task.constraint
        return {
            "word": self.word,
            "title": self.title,
            "formula": surface.equation,
            "method": self._method(),
            "start": surface.start,
            "view": surface.view if framed else fitted_view(task, self.runs),
            "framed": framed,
            "arena": task.arena,
            "constraint": constraint
            and {"bounds": constraint.bounds, "round": isinstance(constraint, Disc)},
            "minima": surface.starred,
            "minimum": surface.minimum,
            "known": surface.known,
            "tolerance": task.tolerance,
            "floor": task.floor,
            "values": [list(map(float, o.rule.numbers.values())) for o in self.prepared.optimizers],
            **javascript.surface(task),
        }

    def _method(self) -> str:
        task, surface = self.prepared.task, self.prepared.task.surface
        problem = task.summary(point_text(surface.start))
        return (
            f"Opens with {problem}. {self.prepared.tuning_text()} "
            "Rates stay as they are when the start or the noise changes. "
            f"{task.criterion}"
        )
