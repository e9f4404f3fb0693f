"""Experiments that follow optimizers from one start."""

from typing import Annotated, Literal

from trajviz.config.base import PICTURES, Appearance, SurfaceExperiment
from trajviz.config.record import REQUIRED, Bounds, Pair, Record, check_bounds, option, whole
from trajviz.config.surface_file import SurfaceFile
from trajviz.errors import InputError

MAX_POINTS = 20_000_000


class Overlay(Record):
    """A path that was computed elsewhere."""

    label: str
    points: tuple[Pair, ...]


class OnSurface(SurfaceExperiment):
    surface: str | SurfaceFile = option(REQUIRED, "", "SURFACE", argument=True)
    view: Literal["domain"] | Bounds | None = option(
        None,
        "The region shown, which changes no result, or 'domain' for all of it.",
        "XLO,XHI,YLO,YHI",
    )
    start: Pair | None = option(None, "Where runs begin.", "X,Y")
    tune: Literal["smooth", "best", "off"] = option(
        "smooth",
        "How a missing lr is chosen: a calm path that is nearly the fastest, the fastest, "
        "or the rule's default.",
    )

    def check(self) -> None:
        check_bounds("view", self.view)


class Run(OnSurface):
    """Run optimizers on a surface and save their paths as data."""

    command = "run"
    formats = ("csv", "json", "npz")

    seeds: Annotated[int, whole(1, 1000)] = option(1, "Repeat with this many noise seeds.", "N")
    overlay: tuple[str | Overlay, ...] = option(
        (), "Add a path from a CSV or NPY file of points.", "FILE", repeated=True
    )

    def check(self) -> None:
        if self.seeds > 1 and not self.noise:
            raise InputError("several seeds need noise; without it they all give the same path")


class PathFigure(Run, Appearance):
    """What a still figure and an animation share."""

    highlight: str | None = option(None, "Make this optimizer stand out.", "NAME")
    convergence: bool | None = option(None, "Show f - f* by step beside the paths.")
    three_d: bool = option(False, "Draw the surface in three dimensions.", flag="--3d")


class Plot(PathFigure):
    """Draw the paths of optimizers on a surface, with every missing lr tuned."""

    command = "plot"
    formats = PICTURES
    saved_by_default = True

    split: Literal["auto", "none", "momentum", "each"] = option(
        "auto", "One panel, two by momentum, or one each (the default past eight optimizers)."
    )
    zoom: bool = option(False, "Add an inset that magnifies the end game.")

    def check(self) -> None:
        if self.zoom and self.three_d:
            raise InputError("a zoom inset needs a flat figure; drop zoom or 3d")


class Animate(PathFigure):
    """Animate the paths of optimizers on a surface."""

    command = "animate"
    formats = ("gif", "mp4", "webp")
    saved_by_default = True

    frames: Annotated[int, whole(2, 5000)] = option(120, "Frames before the held last one.", "N")
    fps: Annotated[int, whole(1, 50)] = option(25, "Frames per second.", "N")
    arrows: bool = option(False, "Show each optimizer's downhill gradient and its next step.")
    dpi: Annotated[int, whole(50, 300)] = option(160, "Pixels per inch of width.", "N")
