"""One validated description per command. Nothing here imports NumPy, so `--help` stays quick."""

from trajviz.experiments.base import Conditions, Experiment, Look
from trajviz.experiments.explorer import Explore
from trajviz.experiments.networks import Check, Train
from trajviz.experiments.paths import Animate, Plot, Run

COMMANDS: dict[str, type[Experiment]] = {
    kind.command: kind for kind in (Plot, Run, Animate, Explore, Check, Train)
}

__all__ = ["COMMANDS", "Conditions", "Experiment", "Look"]
