"""`paper`: a paper's figures redrawn, and its claims tested."""

from trajviz.experiments.composed import Paper
from trajviz.reports.papers.dmadam import DMAdamPaper
from trajviz.reports.papers.dossier import Dossier
from trajviz.reports.papers.super_adam import SuperAdamPaper


def reproduce(experiment: Paper) -> Dossier:
    return {"dmadam": DMAdamPaper, "super-adam": SuperAdamPaper}[experiment.paper](experiment)
