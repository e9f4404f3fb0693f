"""What the results of all commands have in common."""

import base64
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

import numpy as np

from trajviz.config import Appearance, Experiment, recipes
from trajviz.config.base import PICTURES
from trajviz.engine import noise
from trajviz.engine.outcomes import BelowMinimum
from trajviz.engine.traced import parameters_in_use
from trajviz.errors import InputError
from trajviz.io import files, latex
from trajviz.io.tables import Table, to_csv, to_json
from trajviz.optimizers.settings import written
from trajviz.optimizers.stepper import Stacking, Stepper

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trajviz.plotting.figure import RecipeFigure
    from trajviz.plotting.layout import Layout
    from trajviz.plotting.style import Style

DATA_VERSION = 1
"""The version of the JSON and NPZ files that reports write."""


Kind = TypeVar("Kind", bound=Experiment)


class Report(Generic[Kind]):
    """The result of an experiment. A subclass computes in `__init__`, and supplies what it has of
    `table`, `records`, `arrays` and `draw`; every file format follows from those.
    """

    experiment: Kind
    """The description as it is saved: complete, and free of absolute paths."""
    inputs: Collection[Path] = ()
    """The files that it was made from, which `save` will not replace."""
    names_surface = False
    """Whether its figure is headed by the surface's name, which a title then replaces."""

    def __init__(self, experiment: Kind) -> None:
        self.experiment = experiment

    @classmethod
    def of(cls, experiment: Kind) -> Self:
        """Do the work, and do it again whenever a run shows that f* is lower than was thought."""
        while True:
            try:
                return cls(experiment)
            except BelowMinimum as below:
                known = getattr(experiment, "candidates", ())
                experiment = experiment.replace(candidates=[*known, below.point])
            finally:
                noise.forget()

    @property
    def subject(self) -> str:
        """What an output file is named after."""
        return ""

    def table(self) -> Table:
        raise NotImplementedError

    def records(self) -> list[dict[str, Any]]:
        """The rows of the CSV and JSON files, at full precision."""
        table = self.table()
        return [dict(zip(table.headers, row, strict=True)) for row in table.rows]

    def arrays(self) -> dict[str, Any]:
        raise NotImplementedError

    def draw(self, layout: "Layout") -> None:
        raise InputError(f"{self.experiment.command} makes no figure")

    def description(self) -> str:
        """The figure and its method, in plain text."""
        return self.table().note

    def caption(self) -> str:
        """The description, ready to paste under the figure in LaTeX."""
        return latex.escaped(self.description())

    @property
    def failure(self) -> str | None:
        """Why the command should exit with status 1, if it should."""
        return None

    @property
    def leads(self) -> bool:
        """False in all but one of the processes that share the work. That one tells the result."""
        return True

    @property
    def recipe(self) -> str:
        """The experiment that figures and arrays carry. It names its data, and does not hold it."""
        return recipes.dumps(self.experiment)

    @property
    def appearance(self) -> Appearance:
        return self.experiment if isinstance(self.experiment, Appearance) else Appearance()

    @property
    def style(self) -> "Style":
        from trajviz.plotting.style import Style

        return Style.of(self.appearance)

    def layout(self) -> "Layout":
        """An empty layout, with the recipe and the title. Use it within the style."""
        from trajviz.plotting.figure import RecipeFigure
        from trajviz.plotting.layout import Layout

        layout = Layout(RecipeFigure(self.style, self.recipe, self))
        layout.entitle(self.appearance.title, self.names_surface)
        return layout

    def figure(self) -> "RecipeFigure":
        with self.style.applied():
            layout = self.layout()
            self.draw(layout)
            return layout.finish()

    @overload
    def plot(self, ax: None = None) -> "RecipeFigure": ...
    @overload
    def plot(self, ax: "Axes") -> "Axes": ...
    def plot(self, ax: Any = None) -> Any:
        """The whole figure or, given an Axes, the main panel drawn on that."""
        from trajviz.plotting.style import DRAWING
        from trajviz.plotting.typography import add_fallback_font

        with DRAWING:
            if ax is None:
                return self.figure().offered()
            self.draw_on(ax)
            for each in np.ravel(np.array(ax, dtype=object)):
                add_fallback_font(each)
            return ax

    def draw_on(self, ax: Any) -> Any:
        raise InputError(f"{self.experiment.command} lays out its own figure; leave ax out")

    def default_output(self) -> Path:
        stem = re.sub(r"\W+", "-", self.subject.lower(), flags=re.ASCII).strip("-")[:40]
        command, formats = self.experiment.command, self.experiment.formats
        name = "-".join(filter(None, [stem, "" if command == "plot" and stem else command]))
        return Path(f"{name}.{formats[0]}" if formats else name)

    def save(self, path: files.PathLike) -> None:
        """Write the file type that the suffix names. `.toml` writes the experiment."""
        kind = files.check_output(path, [*self.experiment.formats, "toml"])
        files.check_distinct(path, self.inputs)
        if kind == "toml":
            files.write(path, recipes.dumps(self.experiment.with_rows()))
        else:
            self.write(path, kind)

    def write(self, path: files.PathLike, kind: str) -> None:
        if kind in PICTURES:
            self.figure().savefig(path)
        elif kind == "npz":
            arrays = self.arrays()
            with files.replacing(path) as draft, draft.open("wb") as file:
                np.savez(file, version=DATA_VERSION, experiment=self.recipe, **arrays)
        elif kind == "tex":
            files.write(path, self.to_tex(Path(path).stem))
        else:
            files.write(path, getattr(self, f"to_{kind}")())

    def open(self, path: Path) -> None:
        """Called when the command line has chosen the output's name itself."""

    def to_csv(self) -> str:
        records = self.records()
        return to_csv(records[0], (record.values() for record in records))

    def to_json(self) -> bytes:
        return to_json([{**record, "version": DATA_VERSION} for record in self.records()])

    def to_md(self) -> str:
        return self.table().markdown()

    def to_tex(self, label: str = "") -> str:
        return self.table().latex(label or self.default_output().stem)

    def __repr__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        pictured = self.experiment.saved_by_default and "png" in self.experiment.formats
        return (self._picture_html() if pictured else "") + self.table().html()

    def _picture_html(self) -> str:
        png, size = self.figure()._repr_png_()
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        return f'<img src="{source}" width="{size["width"]}" alt="{self.experiment.command}">'


Builder = Callable[[Experiment], Report[Any]]
"""What a report that is made of others is given, to build those."""


def settings_text(optimizers: Iterable[Stepper], omit: Collection[str] = ()) -> str:
    """Every hyperparameter that an optimizer uses, for a caption. `omit` those that were tuned."""

    def values(optimizer: Stepper) -> str:
        hidden = {*omit} - optimizer.settings.keys() if optimizer.lacks_rate else set()
        if optimizer.stacking == Stacking.COMPILED:
            hidden |= optimizer.rule.numbers.keys() - parameters_in_use(optimizer)
        shown = {k: v for k, v in optimizer.values.items() if v is not None and k not in hidden}
        return ", ".join(f"{k.replace('_', ' ')} = {written(v)}" for k, v in shown.items())

    return " ".join(f"{o.label}: {text}." for o in optimizers if (text := values(o)))
