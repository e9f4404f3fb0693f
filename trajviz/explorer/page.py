"""`explore`: one HTML page to play with."""

import html
import os
import sys
import webbrowser
from pathlib import Path

from trajviz.analyses.report import Report
from trajviz.config.explorer import Explore
from trajviz.errors import InputError
from trajviz.explorer import document, model
from trajviz.explorer.tab import SurfaceTab
from trajviz.io.tables import Table
from trajviz.optimizers import GROUPS, specs
from trajviz.surfaces.catalogue import PAPER_SURFACES

MAX_BYTES = 1_000_000
_OPENING = "beale"
_EVERY_RULE = tuple(dict.fromkeys([*GROUPS["default"], *GROUPS["all"]]))


class Page(Report[Explore]):
    """A page that needs no server and no network. In a notebook it displays itself."""

    def __init__(self, experiment: Explore) -> None:
        optimizers = specs.resolve(experiment.optimizers or _EVERY_RULE)
        switched_on = range(len(optimizers if experiment.optimizers else GROUPS["default"]))
        surfaces = PAPER_SURFACES if experiment.surface is None else [experiment.surface]
        complete = experiment.replace(optimizers=optimizers)
        self.tabs = [SurfaceTab(complete, surface, switched_on) for surface in surfaces]
        self.opening = next((o for o in self.tabs if o.given == _OPENING), self.tabs[0])
        saved = self.opening.tuning.experiment
        if experiment.surface is None:
            saved = saved.replace(surface=None, tuned=None)
        self.experiment = saved if experiment.optimizers else saved.replace(optimizers=())

    @property
    def subject(self) -> str:
        return self.opening.title if len(self.tabs) == 1 else ""

    def table(self) -> Table:
        rows = [
            [tab.title, runs.label, tab.optimizers[index].rate_cell, runs.costed_outcome]
            for tab in self.tabs
            for index, runs in zip(tab.switched_on, tab.runs, strict=True)
        ]
        headers = ["surface", "optimizer", "lr", "outcome"]
        return Table(headers, rows, note=str(self.opening.tuning))

    def to_html(self) -> str:
        known = model.describe(self.experiment, self.tabs, self.opening)
        page = document.render(known)
        if self.opening.row_count and len(page.encode()) > MAX_BYTES:
            raise InputError("the page would be over 1 MB; take fewer rows, steps or optimizers")
        for more in model.held_out(self.experiment, self.opening):
            larger = known | {"tuning": known["tuning"] | more}
            if len((text := document.render(larger)).encode()) < MAX_BYTES:
                known, page = larger, text
        return page

    def open(self, path: Path) -> None:
        # Without a display, `webbrowser` would take over the terminal with a text-mode browser.
        wanted = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
        if wanted or sys.platform in ("darwin", "win32"):
            webbrowser.open(path.resolve().as_uri())

    def _repr_html_(self) -> str:
        return (
            '<iframe title="trajviz explorer" sandbox="allow-scripts allow-downloads" '
            'allow="clipboard-write" '
            f'style="width: 100%; height: 760px; border: 0" srcdoc="{html.escape(self.to_html())}">'
            "</iframe>"
        )
