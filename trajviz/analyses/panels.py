"""Several experiments in one figure."""

from typing import TYPE_CHECKING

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

    def caption(self) -> str:
        return "\n".join(part.caption() for part in self.parts)

    def draw(self, layout: "Layout") -> None:
        layout.shared = True
        for cell, part in zip(layout.grid(len(self.parts), self.across), self.parts, strict=True):
            if part.appearance.title:
                cell.text(part.appearance.title, heading=True, weight="bold")
            part.draw(cell)
            cell.top += 0.5 * layout.style.em
