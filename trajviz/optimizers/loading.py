"""Finding the class that a user names, and blaming its errors on the user's line."""

import importlib.util
import pkgutil
import sys
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from trajviz.errors import InputError, unknown

_PREFIX = "_trajviz_"


@contextmanager
def blaming(file: str, line: int | None = None) -> Iterator[None]:
    """Turn any error into one line that points at the last place it passed in the user's `file`."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [line, *(frame.lineno for frame in frames if frame.filename == file)]
        if isinstance(error, SyntaxError):
            lines.append(error.lineno)
        cause = str(error).replace("'Traced'", "'array'")
        if "does not support ufuncs" in cause:
            cause = "NumPy functions cannot be traced; use xp.sqrt, not np.sqrt"
        place = f"{Path(file).name}, line {lines[-1]}" if lines[-1] else Path(file).name
        raise InputError(f"{place}: {type(error).__name__}: {cause}") from error


def from_file(path: str, name: str) -> Any:
    file = Path(path).expanduser().resolve()
    spec = importlib.util.spec_from_file_location(f"{_PREFIX}{zlib.crc32(bytes(file))}", file)
    if not file.is_file() or spec is None:
        raise InputError(f"cannot read {path}: there is no such file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Compiled here because Python's own bytecode cache misses edits made within a second.
    with blaming(str(file)):
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    defined = [
        key
        for key, member in vars(module).items()
        if isinstance(member, type) and member.__module__ == spec.name
    ]
    if not name and len(defined) == 1:
        return getattr(module, defined[0])
    if not hasattr(module, name):
        raise unknown(f"class in {file.name}:", name, defined)
    return getattr(module, name)


def file_of(kind: type) -> str | None:
    """The file that a class must be loaded from again, if no import would find it."""
    unimportable = kind.__module__ == "__main__" or kind.__module__.startswith(_PREFIX)
    return getattr(sys.modules.get(kind.__module__), "__file__", None) if unimportable else None


class _InFile(NamedTuple):
    path: str
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return from_file, tuple(self)


def picklable(kind: type) -> Any:
    """The class, or what loads it again when it is unpickled."""
    loaded = kind.__module__.startswith(_PREFIX)
    return _InFile(str(file_of(kind)), kind.__name__) if loaded else kind


def from_import_path(path: str) -> Any:
    parent, _, name = path.rpartition(".")
    try:
        module = pkgutil.resolve_name(parent)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {path}: {error}") from error
    if not hasattr(module, name):
        raise unknown(f"class in {parent}:", name, [n for n in dir(module) if n[0].isupper()])
    return getattr(module, name)
