"""What the results of all commands have in common."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from trajviz import files
from trajviz.errors import InputError
from trajviz.experiments import Experiment, Look, recipes
from trajviz.experiments.base import PICTURES
from trajviz.reports.tables import Table, to_csv, to_json

if TYPE_CHECKING:
    from trajviz.figures.picture import Picture
    from trajviz.figures.sheet import Sheet

DATA_VERSION = 1
"""The version of the JSON and NPZ files that reports write."""


class Report:
    """The result of an experiment. A subclass computes in `__init__`, and supplies what it has of
    `table`, `records`, `arrays` and `draw`; every file format follows from those.
    """

    experiment: Any
    """The description as it is saved: complete, and free of absolute paths."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment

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

    def draw(self, sheet: "Sheet") -> None:
        raise InputError(f"{self.experiment.command} makes no figure")

    def caption(self) -> str:
        """The method in words, ready to paste under the figure."""
        return self.table().note

    @property
    def failure(self) -> str | None:
        """Why the command should exit with status 1, if it should."""
        return None

    @property
    def recipe(self) -> str:
        """The experiment file that gives this result again."""
        return recipes.dumps(self.experiment)

    def figure(self) -> "Picture":
        from trajviz.figures.picture import Picture
        from trajviz.figures.sheet import Sheet
        from trajviz.figures.style import Style

        look = self.experiment if isinstance(self.experiment, Look) else Look()
        style = Style.of(look)
        with style.applied():
            sheet = Sheet(Picture(style, self.recipe, self))
            if look.title:
                sheet.text(look.title, heading=True, weight="bold")
            self.draw(sheet)
            return sheet.finish()

    def default_output(self) -> Path:
        stem = re.sub(r"\W+", "-", self.subject.lower(), flags=re.ASCII).strip("-")[:40]
        command, formats = self.experiment.command, self.experiment.formats
        name = "-".join(filter(None, [stem, "" if command == "plot" and stem else command]))
        return Path(f"{name}.{formats[0]}" if formats else name)

    def save(self, path: files.PathLike) -> None:
        """Write the file type that the suffix names. `.toml` writes the experiment."""
        kind = files.check_output(path, [*self.experiment.formats, "toml"])
        if kind == "toml":
            files.write(path, self.recipe)
        else:
            self.write(path, kind)

    def write(self, path: files.PathLike, kind: str) -> None:
        if kind in PICTURES:
            self.figure().savefig(path)
        else:
            files.write(path, getattr(self, f"to_{kind}")())

    def show(self, path: Path) -> None:
        """Called when the command line has chosen the output's name itself."""

    def to_csv(self) -> str:
        records = self.records()
        return to_csv(records[0], (record.values() for record in records))

    def to_json(self) -> bytes:
        return to_json([{**record, "version": DATA_VERSION} for record in self.records()])

    def to_npz(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, version=DATA_VERSION, experiment=self.recipe, **self.arrays())
        return buffer.getvalue()

    def to_md(self) -> str:
        return self.table().markdown()

    def to_tex(self) -> str:
        return self.table().latex()

    def __repr__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().html()
