"""One validated description per command. Nothing here imports NumPy, so `--help` stays quick."""

from trajviz.experiments.base import Conditions, Experiment, Look
from trajviz.experiments.composed import Panels, Paper, Rates
from trajviz.experiments.explorer import Explore
from trajviz.experiments.networks import Check, Train
from trajviz.experiments.paths import Animate, Plot, Run
from trajviz.experiments.sweeps import Basins, Compare, Sensitivity

COMMANDS: dict[str, type[Experiment]] = {
    kind.command: kind
    for kind in (
        Plot,
        Run,
        Animate,
        Explore,
        Compare,
        Basins,
        Sensitivity,
        Paper,
        Check,
        Train,
        Panels,
        Rates,
    )
}

__all__ = ["COMMANDS", "Conditions", "Experiment", "Look"]
