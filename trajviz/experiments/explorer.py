"""The description of the explorer page."""

from trajviz.experiments.base import Experiment
from trajviz.experiments.paths import OnSurface


class Explore(OnSurface, Experiment):
    """Write one HTML page on which to drag the start and watch the optimizers follow."""

    command = "explore"
    builder = "trajviz.explorer.page:Page"
    formats = ("html",)
    saved_by_default = True
