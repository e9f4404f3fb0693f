"""Several experiments in one figure."""

from typing import TYPE_CHECKING, Any

import numpy as np

from trajviz.analyses.report import Builder, Report
from trajviz.config.composed import Panels
from trajviz.errors import InputError

if TYPE_CHECKING:
    from trajviz.plotting.layout import Layout

_NARROWEST_EMS = 14


class Composite(Report[Panels]):
    """`parts` holds each panel's own report."""

    def __init__(self, experiment: Panels, build: Builder) -> None:
        self.experiment = experiment
        self.across = min(experiment.columns, len(experiment.panels))
        if self.style.width / self.across < _NARROWEST_EMS * self.style.em:
            raise InputError(f"{self.across} columns do not fit in {self.style.width:g} inches")
        self.parts = list(map(build, experiment.panels))
        self.experiment = experiment.replace(panels=[part.experiment for part in self.parts])

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.parts))

    def _repr_html_(self) -> str:
        return self._picture_html() + "".join(part.table().html() for part in self.parts)

    @property
    def subject(self) -> str:
        subjects = {part.subject for part in self.parts}
        return subjects.pop() if len(subjects) == 1 else ""

    def description(self) -> str:
        return "\n".join(part.description() for part in self.parts)

    def draw_on(self, ax: Any) -> Any:
        if np.size(ax) != len(self.parts):
            raise InputError(f"{len(self.parts)} panels need as many Axes, not {np.size(ax)}")
        for part, each in zip(self.parts, np.ravel(np.array(ax, dtype=object)), strict=True):
            part.draw_on(each)
        return ax

    def draw(self, layout: "Layout") -> None:
        with layout.sharing():
            for cell, part in zip(
                layout.grid(len(self.parts), self.across), self.parts, strict=True
            ):
                cell.entitle(part.appearance.title, part.names_surface)
                cell.begin_part(note=part.appearance.note)
                part.draw(cell)
