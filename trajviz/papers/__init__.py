"""`paper`: a paper's figures redrawn, and its claims tested."""

from trajviz.papers.dmadam import DMAdamPaper
from trajviz.papers.paper_report import PaperReport
from trajviz.papers.super_adam import SuperAdamPaper

PAPERS: dict[str, type[PaperReport]] = {"dmadam": DMAdamPaper, "super-adam": SuperAdamPaper}
