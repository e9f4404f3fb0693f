"""One validated description per command. Nothing here imports NumPy, so `--help` stays quick."""

from trajviz.config.base import Appearance, Conditions, Experiment, SurfaceExperiment
from trajviz.config.composed import Panels, Paper, Rates
from trajviz.config.explorer import Explore
from trajviz.config.networks import Check, OnDevice, Train
from trajviz.config.paths import Animate, Plot, Run
from trajviz.config.sweeps import Basins, Compare, Sensitivity

COMMANDS: dict[str, type[Experiment]] = {
    kind.command: kind
    for kind in (
        *(Plot, Run, Animate, Explore, Compare, Basins, Sensitivity),
        *(Paper, Check, Train, Panels, Rates),
    )
}

__all__ = [
    "COMMANDS",
    "Animate",
    "Appearance",
    "Basins",
    "Check",
    "Compare",
    "Conditions",
    "Experiment",
    "Explore",
    "OnDevice",
    "Panels",
    "Paper",
    "Plot",
    "Rates",
    "Run",
    "Sensitivity",
    "SurfaceExperiment",
    "Train",
]
