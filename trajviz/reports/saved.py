"""Opening a saved experiment. It is data: code that it names runs only if the user allows it."""

from pathlib import Path
from typing import Any

from trajviz import files
from trajviz.errors import InputError
from trajviz.experiments import Experiment, recipes
from trajviz.optimizers import specs


def opened(path: files.PathLike, *, allow_code: bool = False) -> Experiment:
    return _anchored(recipes.load(path), Path(path), allow_code)


def _anchored(experiment: Any, origin: Path, allow_code: bool) -> Experiment:
    """The experiment, with the files that it names looked for beside it first."""

    def beside(text: Any, suffix: str = "") -> Any:
        if not isinstance(text, str) or suffix not in text.lower():
            return text
        name = text[: text.lower().index(suffix) + len(suffix)] if suffix else text
        return (
            str(origin.parent / name) + text[len(name) :]
            if (origin.parent / name).is_file()
            else text
        )

    fields, changes = experiment.fields(), dict[str, Any]()
    for spec in getattr(experiment, "optimizers", ()):
        if not isinstance(spec, str):
            raise InputError(
                f'{origin}: an optimizer is text, as in "adam:lr=0.1", not {spec!r:.60}'
            )
        if specs.names_code(spec) and not allow_code:
            raise InputError(f"{origin} names the code {spec!r}; if you trust it, add --allow-code")
    if "panels" in fields:
        changes["panels"] = [_anchored(panel, origin, allow_code) for panel in experiment.panels]
    if "surface" in fields:
        changes["surface"] = beside(experiment.surface, ".toml")
    for name, suffix in (("optimizers", ".py"), ("on", ".toml"), ("overlay", "")):
        if name in fields:
            changes[name] = [beside(item, suffix) for item in getattr(experiment, name)]
    return experiment.replace(**changes)
