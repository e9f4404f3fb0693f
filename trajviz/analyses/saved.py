"""Opening a saved experiment. It is data: code that it names runs only if the user allows it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trajviz.analyses import migration
from trajviz.config import Experiment, recipes
from trajviz.errors import InputError
from trajviz.io import files
from trajviz.optimizers import specs


def opened(path: files.PathLike, *, allow_code: bool = False) -> Experiment:
    written, version = recipes.loads(recipes.extract(path), path)
    anchored = _anchored(written, Path(path), allow_code)
    return migration.from_version_1(written, anchored) if version == 1 else anchored


def _anchored(experiment: Any, origin: Path, allow_code: bool) -> Experiment:
    """The experiment, with the files that it names looked for beside it first."""

    def beside(name: Any) -> Any:
        # Path.is_file would raise on a formula that is too long to be a file's name.
        found = isinstance(name, str) and os.path.isfile(origin.parent / name)  # noqa: PTH113
        found = found and bool(files.suffix_of(name))
        return str(origin.parent / name) if found else name

    def trusted(spec: Any) -> str:
        if not isinstance(spec, str):
            raise InputError(f"{origin}: an optimizer is text such as 'adam', not {spec!r:.60}")
        if not specs.names_code(spec):
            return spec
        if not allow_code:
            raise InputError(f"{origin} names the code {spec!r}; if you trust it, add --allow-code")
        stem, suffix, rest = spec.partition(".py")
        return beside(stem + suffix) + rest

    adjusters: dict[str, Callable[[Any], Any]] = {
        "optimizers": trusted,
        "on": beside,
        "overlay": beside,
        "panels": lambda panel: _anchored(panel, origin, allow_code),
    }
    changes = {
        name: list(map(adjust, getattr(experiment, name)))
        for name, adjust in adjusters.items()
        if name in experiment.fields()
    }
    if "surface" in experiment.fields():
        changes["surface"] = beside(experiment.surface)
    return experiment.replace(**changes)
