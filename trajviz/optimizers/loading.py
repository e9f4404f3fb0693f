"""Finding the class that a user names, and checking that a user's rule keeps to the protocol."""

import importlib.util
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from trajviz.errors import InputError, unknown
from trajviz.optimizers.rule import Rule, State
from trajviz.tracing import NUMPY, Array, Graph, Namespace, Tracer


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
    spec = importlib.util.spec_from_file_location(f"_trajviz_{file.stem}", file)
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


def from_import_path(path: str) -> Any:
    parent, _, name = path.rpartition(".")
    try:
        module = pkgutil.resolve_name(parent)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {path}: {error}") from error
    if not hasattr(module, name):
        raise unknown(f"class in {parent}:", name, [n for n in dir(module) if n[0].isupper()])
    return getattr(module, name)


def verify(rule: Rule) -> None:
    """Trace two steps and run two in NumPy, so that a mistake shows at once and at its line."""
    if rule.tuned not in rule.numbers:
        raise InputError(
            f"{rule.title} has no parameter {rule.tuned!r} to tune; "
            'add lr = 0.01, or name another with tuned = "..."'
        )
    graph = Graph()
    traced = rule.replace(**{name: graph.input(name) for name in rule.numbers})
    _rehearse(traced, Tracer(graph), graph.input("x", "y"), graph.input("t"))
    with np.errstate(all="ignore"):
        _rehearse(rule.replace(**rule.numbers), NUMPY, np.ones((2, 3)), np.float64(1))


def _rehearse(rule: Rule, xp: Namespace, x: Array, t: Array) -> None:
    problem: Any = SimpleNamespace(
        grad=lambda point: 2 * point,
        resample=lambda point: 3 * point,
        hessian=lambda point: (point[0], point[1], point[0]),
        project=lambda point, metric=None: point,
    )
    with _blaming_method(rule.init):
        state = rule.init(xp, x)
        if not isinstance(state, State):
            raise TypeError("init must return a State, as in State(m=xp.zeros_like(x))")
        widths = _widths(state)
    for _ in range(2):
        with _blaming_method(rule.step):
            result = rule.step(xp, x, state, t, problem)
            if not (
                isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], State)
            ):
                raise TypeError("step must return the new point and a State")
            x, state = result
            if _widths(State(x=x)) != {"x": 2}:
                raise TypeError("step must return a point first, not a single number")
            if vars(state).keys() != widths.keys():
                raise TypeError(f"step returns the state {[*vars(state)]}, but init {[*widths]}")
            for name, width in _widths(state).items():
                if width > widths[name]:
                    raise TypeError(f"{name} becomes a point, so init must use xp.zeros_like(x)")


def _widths(state: State) -> dict[str, int]:
    """For each entry, 2 if it is a point and 1 if it is a number."""
    return {
        name: max(value.ndim, 1)
        if isinstance(value, np.ndarray)
        else len(Graph().lift(value).lanes)
        for name, value in vars(state).items()
    }


def _blaming_method(method: Any) -> Any:
    code = inspect.unwrap(method).__code__
    return blaming(code.co_filename, code.co_firstlineno)
