"""Opening a saved experiment. It is data: code that it names runs only if the user allows it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from trajviz.analyses import migration
from trajviz.config import Experiment, Panels, recipes
from trajviz.config.surface_file import SurfaceFile
from trajviz.errors import InputError
from trajviz.io import files
from trajviz.optimizers import loading, specs
from trajviz.surfaces import sources


def opened(path: files.PathLike, *, allow_code: bool = False, data: Any = None) -> Experiment:
    written, version = recipes.loads(recipes.extract(path), path)
    anchored = _anchored(written, Path(path), allow_code, data)
    return migration.from_version_1(written, anchored) if version == 1 else anchored


def _anchored(experiment: Any, origin: Path, allow_code: bool, data: Any) -> Experiment:
    """The experiment, with the files that it names looked for from its own folder."""

    def near(name: Any) -> Any:
        return files.found(name, origin) if isinstance(name, str) else name

    def trusted(code: Any) -> Any:
        if not allow_code:
            raise InputError(f"{origin} names the code {code!r}; if you trust it, add --allow-code")
        if not isinstance(code, str) or loading.is_in_no_file(code):
            raise InputError(f"{origin} was made with {code}, which is in no file; put it in one")
        return near(code)

    def optimizer(spec: Any) -> str:
        if not isinstance(spec, str):
            raise InputError(f"{origin}: an optimizer is text such as 'adam', not {spec!r:.60}")
        return trusted(spec) if specs.names_code(spec) else spec

    def surface(given: str | SurfaceFile) -> str | SurfaceFile:
        if isinstance(given, str):
            return trusted(given) if sources.names_code(given) else near(given)
        function = given.function if given.function is None else trusted(given.function)
        return given.replace(function=function, data=near(given.data))

    adjusters: dict[str, Callable[[Any], Any]] = {
        "optimizers": optimizer,
        "against": optimizer,
        "surface": surface,
        "on": surface,
        "gradient": trusted,
        "overlay": near,
        "data": near,
        "panels": lambda panel: _anchored(panel, origin, allow_code, data),
    }
    changes = {
        name: list(map(adjust, value)) if isinstance(value, tuple) else adjust(value)
        for name, adjust in adjusters.items()
        if (value := getattr(experiment, name, None)) is not None
    }
    if data is not None and not isinstance(experiment, Panels):
        changes["data"] = data
    return experiment.replace(**changes)
