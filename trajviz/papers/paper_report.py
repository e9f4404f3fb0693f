"""A folder of figures with a written report."""

from typing import Any

from trajviz.analyses.report import Builder, Report
from trajviz.config import Appearance, Paper
from trajviz.io import files


class PaperReport(Report[Paper]):
    figures: dict[str, Report[Any]]
    """By file name, without the suffix."""

    def __init__(self, experiment: Paper, build: Builder) -> None:
        self.experiment, self.build = experiment, build

    @property
    def subject(self) -> str:
        return self.experiment.paper

    def made(self, kind: Any, **options: Any) -> Any:
        """The report of another experiment, in this one's look."""
        look = {name: getattr(self.experiment, name) for name in Appearance.fields()}
        return self.build(kind(**look | options))

    def sections(self) -> list[str]:
        """The report, as blocks of Markdown."""
        raise NotImplementedError

    def to_md(self) -> str:
        captions = [
            f"`{name}.pdf`: {report.description()}" for name, report in self.figures.items()
        ]
        blocks = [*self.sections(), "## Captions", *captions]
        return "\n\n".join(block.strip() for block in blocks) + "\n"

    def save(self, path: files.PathLike) -> None:
        if files.suffix_of(path) == "toml":
            return super().save(path)
        folder = files.make_folder(path)
        for name, report in self.figures.items():
            report.save(folder / f"{name}.pdf")
        return files.write(folder / "report.md", self.to_md())
