"""Finding the code that a user names, and blaming its errors on the user's line."""

import importlib.util
import inspect
import pkgutil
import re
import sys
import traceback
import zlib
from collections.abc import Callable, Collection, Iterator
from itertools import accumulate
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from trajviz.errors import InputError, unknown
from trajviz.io.files import note_input
from trajviz.optimizers.wrapper import around

_PREFIX = "_trajviz_"
_PACKAGE = str(Path(__file__).parents[1])

IN_FILE = re.compile(
    r"(?P<file>[^=]+?\.py)(?::(?P<name>\w+)(?=:|$))?(?::(?P<settings>.*))?", re.DOTALL
)
"""How users name code: FILE.py, then :NAME and, for an optimizer, :SETTINGS if they wish."""

Place = tuple[str, int]


def files_of(kind: Any) -> set[str]:
    """The files outside trajviz that hold a function, or a class's methods and inner rule."""
    members = [m for base in getattr(kind, "__mro__", ()) for m in vars(base).values()]
    codes = (getattr(inspect.unwrap(m), "__code__", None) for m in (kind, *members) if callable(m))
    files = {
        code.co_filename for code in codes if code and not code.co_filename.startswith(_PACKAGE)
    }
    return files | files_of(kind.wraps) if hasattr(kind, "wraps") else files


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that it mentions, in its nested functions too."""
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from names_in(inner)


def place_of(kind: type) -> Place:
    """Where a class is written or, if that is unknown, its name."""
    try:
        return inspect.getfile(kind), inspect.getsourcelines(kind)[1]
    except (OSError, TypeError):
        return kind.__name__, 0


def described(error: Exception, files: Collection[str], place: Place = ("", 0)) -> str:
    """An error in one line, with the last place that it passed in these files, or else `place`."""
    for frame in traceback.extract_tb(error.__traceback__):
        place = (frame.filename, frame.lineno or 0) if frame.filename in files else place
    if isinstance(error, SyntaxError) and error.filename in files:
        place = str(error.filename), error.lineno or 0
    cause = re.sub(r"\bTraced\b", "array", " ".join(str(error).split()))[:300]
    if "does not support ufuncs" in cause:
        cause = "NumPy functions cannot be traced; use xp.sqrt, not np.sqrt"
    where = Path(place[0]).name + (f", line {place[1]}" if place[1] else "")
    return ": ".join(filter(None, [where, type(error).__name__, cause]))


def from_file(path: str, name: str) -> tuple[str, Any]:
    """A member of a Python file, with its name. The name may be empty if there is only one."""
    file = Path(path).expanduser().resolve()
    spec = importlib.util.spec_from_file_location(f"{_PREFIX}{zlib.crc32(bytes(file))}", file)
    if not file.is_file() or spec is None:
        raise InputError(f"cannot read {path}: there is no such file")
    note_input(file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Compiled here because Python's own bytecode cache misses edits made within a second.
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except Exception as error:
        raise InputError(described(error, [str(file)], (file.name, 0))) from error
    own = {k: m for k, m in vars(module).items() if getattr(m, "__module__", None) == spec.name}
    defined = [key for key, member in own.items() if isinstance(member, type)] or [*own]
    if not name and len(defined) == 1:
        return defined[0], getattr(module, defined[0])
    if not hasattr(module, name):
        raise unknown(f"name in {file.name}:", name, own)
    return name, getattr(module, name)


def file_of(kind: Any) -> str | None:
    """The file that a class or function must be loaded from again, if no import would find it."""
    unimportable = kind.__module__ == "__main__" or str(kind.__module__).startswith(_PREFIX)
    return getattr(sys.modules.get(kind.__module__), "__file__", None) if unimportable else None


def source_of(kind: Any) -> str:
    """How to name a class or function again, by the shortest import path that gives it."""
    kind = kind if hasattr(kind, "__name__") else type(kind)
    if file := file_of(kind):
        return f"{Path(file).name}:{kind.__name__}"
    packages = accumulate(str(kind.__module__).split("."), "{}.{}".format)
    holding = (p for p in packages if getattr(sys.modules.get(p), kind.__name__, None) is kind)
    return f"{next(holding, kind.__module__)}.{kind.__name__}"


def is_in_no_file(source: str) -> bool:
    """Whether it names a lambda, or something from a notebook or a prompt."""
    return "<lambda>" in source or source.startswith("__main__.")


class _Rebuilt(NamedTuple):
    """Unpickles as the result of a call."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


def _member(path: str, name: str) -> Any:
    return from_file(path, name)[1]


def picklable(kind: Any) -> Any:
    """The class or function, or what makes it again when it is unpickled."""
    if declared := getattr(kind, "__dict__", {}).get("declared"):
        return _Rebuilt(around, (picklable(declared), picklable(kind.wraps)))
    loaded = str(getattr(kind, "__module__", "")).startswith(_PREFIX)
    return _Rebuilt(_member, (str(file_of(kind)), kind.__name__)) if loaded else kind


def from_import_path(path: str) -> Any:
    parent, _, name = path.rpartition(".")
    try:
        module = pkgutil.resolve_name(parent)
    except ModuleNotFoundError as error:
        raise InputError(f"{path} needs {error.name}, which is not installed") from error
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {path}: {error}") from error
    if not hasattr(module, name):
        raise unknown(f"name in {parent}:", name, [n for n in dir(module) if n[0] != "_"])
    return getattr(module, name)
