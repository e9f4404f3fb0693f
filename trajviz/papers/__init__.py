"""`paper`: a paper's figures redrawn, and its claims tested."""

from trajviz.config.composed import Paper
from trajviz.papers.dmadam import DMAdamPaper
from trajviz.papers.paper_report import PaperReport
from trajviz.papers.super_adam import SuperAdamPaper


def reproduce(experiment: Paper) -> PaperReport:
    return {"dmadam": DMAdamPaper, "super-adam": SuperAdamPaper}[experiment.paper](experiment)
