"""One surface of the page, with every optimizer tuned on it."""

from collections.abc import Sequence
from typing import Any

from trajviz.analyses import setup
from trajviz.config.explorer import Explore
from trajviz.config.surface_file import SurfaceFile
from trajviz.engine.trajectories import Runs
from trajviz.explorer import javascript
from trajviz.io import files
from trajviz.optimizers.specs import portable
from trajviz.plotting.scene import view_of
from trajviz.surfaces import loading
from trajviz.surfaces.constraints import Disc
from trajviz.surfaces.surface import point_text
from trajviz.tuning import one_start


class SurfaceTab:
    def __init__(
        self, experiment: Explore, given: str | SurfaceFile, switched_on: Sequence[int]
    ) -> None:
        self.given, self.switched_on = given, switched_on
        saved = experiment.replace(surface=(surface := loading.portable(given)))
        self.task = task = setup.make_task(surface, saved, saved.start)
        named = setup.make_optimizers(setup.traceable(saved.optimizers), task)
        self.tuning = one_start.tuned(saved, task, named)
        self.optimizers = self.tuning.optimizers
        self.runs = [Runs.of(task, self.optimizers[index], [saved.seed]) for index in switched_on]
        """What the page opens with."""

    @property
    def word(self) -> str:
        """The surface as a command line names it."""
        if isinstance(self.given, SurfaceFile):
            return self.given.formula
        return portable(self.given) if files.suffix_of(self.given) == "toml" else self.given.strip()

    @property
    def title(self) -> str:
        surface = self.task.surface
        return "Formula" if surface.name == surface.formula else surface.name

    def describe(self) -> dict[str, Any]:
        task, surface = self.task, self.task.surface
        view, constraint = self.tuning.experiment.view, task.constraint
        return {
            "word": self.word,
            "title": self.title,
            "formula": surface.equation,
            "method": self._method(),
            "start": surface.start,
            "view": view_of(task, self.runs, view),
            "framed": view is not None,
            "domain": surface.domain.scaled(1.001),
            "constraint": constraint
            and {"bounds": constraint.bounds, "round": isinstance(constraint, Disc)},
            "minima": surface.starred,
            "minimum": surface.minimum,
            "known": surface.known,
            "tolerance": task.tolerance,
            "floor": task.floor,
            "values": [list(map(float, o.rule.numbers.values())) for o in self.optimizers],
            **javascript.surface(task),
        }

    def _method(self) -> str:
        task, surface = self.task, self.task.surface
        problem = task.summary(point_text(surface.start))
        return (
            f"Opens with {problem}. {self.tuning} "
            "Rates stay as they are when the start or the noise changes. "
            f"{task.criterion}"
        )
