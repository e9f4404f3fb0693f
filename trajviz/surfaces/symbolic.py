"""Tracing a user's Python function: it is called on symbols, once for each way through its `if`s.

NumPy can compute on symbols, but `math`, torch and JAX cannot. So the function is called as a copy
that finds `_Library` under their names. The caller checks the trace against the function itself.
"""

import inspect
import types
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from trajviz.optimizers.loading import names_in
from trajviz.surfaces import vocabulary
from trajviz.surfaces.formula import Parsed
from trajviz.surfaces.vocabulary import ALIASES, ELEMENTARY
from trajviz.tracing import Arithmetic, Array, Graph, Traced, Tracer

MAX_BRANCHES = 64
MAX_NODES = 4000

_LIBRARIES = ("math", "numpy", "torch", "jax", "jaxlib")
_SIGNS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_LOGIC = {"and": "min", "or": "max"}


class _Recorder(Tracer):
    """It answers each `if` from a script, and True once that has run out."""

    def __init__(self) -> None:
        super().__init__(Graph())
        self.script: list[bool] = []
        self.asked: dict[int, bool] = {}

    def decide(self, condition: Traced) -> bool:
        if condition.lanes[0] not in self.asked:
            if len(self.asked) >= MAX_BRANCHES:
                raise RecursionError("too many branches")
            self.asked[condition.lanes[0]] = [*self.script, *MAX_BRANCHES * [True]][len(self.asked)]
        return self.asked[condition.lanes[0]]

    def applied(self, name: str, *operands: Any) -> Any:
        """An operation or a function of formulas, element by element."""
        if any(np.ndim(operand) for operand in operands if not isinstance(operand, _Symbol)):
            boxed = [np.array(operand, dtype=object) for operand in operands]
            return np.frompyfunc(partial(self.applied, name), len(boxed), 1)(*boxed).view(_Symbols)
        if len(self.graph.nodes) > MAX_NODES:
            raise RecursionError("too long")
        values = [_value(operand) for operand in operands]
        if name in _SIGNS:
            result = vocabulary.compared(self, _SIGNS[name], *values)
        elif name in ("where", "not"):
            result = vocabulary.where(self, *values, *((0.0, 1.0) if name == "not" else ()))
        elif (name := _LOGIC.get(name, ALIASES.get(name, name))) in ELEMENTARY:
            result = ELEMENTARY[name](self, *values)
        else:
            result = self.graph.apply(name, *values)
        return _Symbol(self, result) if isinstance(result, Traced) else float(result)


def _value(operand: Any) -> Array:
    operand = operand.item() if isinstance(operand, np.ndarray) else operand
    return operand.value if isinstance(operand, _Symbol) else float(operand)


class _Symbol(Arithmetic):
    def __init__(self, recorder: _Recorder, value: Traced) -> None:
        self.recorder, self.value = recorder, value

    def apply(self, op: str, *operands: Any) -> Any:
        return self.recorder.applied(op, *operands)

    def __bool__(self) -> bool:
        return self.recorder.decide(self.value)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("sum", "mean", "item", "squeeze", "conjugate"):
            return lambda *_, **__: self
        return partial(getattr(_Library(self.recorder), name), self)


class _Symbols(np.ndarray):
    """An array of symbols, with a tensor's methods."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        recorder = next((s.recorder for s in self.flat if isinstance(s, _Symbol)), None)
        if name.startswith("_") or not recorder:
            raise AttributeError(name)
        return partial(getattr(_Library(recorder), name), self)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """NumPy would ask a comparison for its truth at once, and so branch for each element."""
        recorder = next((s.recorder for s in self.flat if isinstance(s, _Symbol)), None)
        if recorder and method == "__call__" and ufunc.__name__ in _COMPARED:
            op, order = _COMPARED[ufunc.__name__]
            return recorder.applied(op, *inputs[::order])
        bare = (np.asarray(part) if isinstance(part, np.ndarray) else part for part in inputs)
        options.pop("out", None)
        result = getattr(ufunc, method)(*bare, **options)
        return result.view(_Symbols) if isinstance(result, np.ndarray) else result


_COMPARED = {
    "less": ("lt", 1),
    "less_equal": ("le", 1),
    "greater": ("lt", -1),
    "greater_equal": ("le", -1),
}


class _Library:
    """What stands in for math, NumPy, torch and JAX, and for their submodules."""

    def __init__(self, recorder: _Recorder) -> None:
        self._recorder = recorder

    def __getattr__(self, name: str) -> Any:
        if name in ("nn", "functional", "numpy", "linalg", "special"):
            return self
        if name in ("array", "asarray", "tensor", "as_tensor", "float64", "stack"):
            return self._array
        if name not in ("max", "min") and name in (*ELEMENTARY, *ALIASES, "where"):
            return partial(self._recorder.applied, name)
        return getattr(np, name)

    def _array(self, values: Any, dtype: Any = None) -> Any:
        array = np.array(values)
        return array.view(_Symbols) if array.dtype == object and array.ndim else array[()]

    def norm(self, values: Any) -> Any:
        return self.sqrt(np.sum(np.square(values)))

    def clip(self, values: Any, min: Any = None, max: Any = None) -> Any:
        values = values if min is None else self.maximum(values, min)
        return values if max is None else self.minimum(values, max)

    clamp = clip


def library_of(value: Any) -> str:
    """The package that a module, a function or an object comes from."""
    module = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return str(module or type(value).__module__).partition(".")[0]


def _globals_used(function: Any) -> Mapping[str, Any]:
    names = set(names_in(function.__code__))
    return {name: value for name, value in function.__globals__.items() if name in names}


def values_used(function: Any) -> list[Any]:
    """The globals that it mentions, and what it has closed over."""
    return [*_globals_used(function).values(), *inspect.getclosurevars(function).nonlocals.values()]


def _standing_in(value: Any, library: _Library, copies: dict[int, Any]) -> Any:
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, partial):
        own = partial(_standing_in, library=library, copies=copies)
        return partial(
            own(value.func), *map(own, value.args), **{k: own(v) for k, v in value.keywords.items()}
        )
    if library_of(value) in _LIBRARIES or isinstance(value, np.ufunc):
        if inspect.ismodule(value):
            return library
        with suppress(AttributeError):
            return (
                getattr(library, value.__name__)
                if callable(value)
                else np.array(value.tolist())[()]
            )
    function = inspect.unwrap(value) if callable(value) and not inspect.isfunction(value) else value
    if not inspect.isfunction(function):
        return value
    scope = {**function.__globals__, "float": lambda x: x if isinstance(x, _Symbol) else float(x)}
    cells = tuple(types.CellType() for _ in function.__closure__ or ())
    copy = copies[id(value)] = types.FunctionType(function.__code__, scope, closure=cells)
    scope.update({k: _standing_in(v, library, copies) for k, v in _globals_used(function).items()})
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        cell.cell_contents = _standing_in(original.cell_contents, library, copies)
    copy.__defaults__ = tuple(_standing_in(v, library, copies) for v in function.__defaults__ or ())
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def traced(function: Any, *, takes_point: bool) -> Parsed | None:
    """None if the function does something that symbols cannot follow."""
    recorder, calls = _Recorder(), iter(range(MAX_BRANCHES))
    x, y = (_Symbol(recorder, recorder.graph.input(name)) for name in "xy")

    def explored(script: list[bool]) -> Array:
        """The value for all points that begin with these answers."""
        next(calls)
        recorder.script, recorder.asked = script, {}
        result = copy(np.array([x, y]).view(_Symbols)) if takes_point else copy(x, y)
        value, conditions = _value(result), [*recorder.asked]
        for depth in reversed(range(len(script), len(conditions))):
            otherwise = explored([*script, *[True] * (depth - len(script)), False])
            value = recorder.where(Traced(recorder.graph, (conditions[depth],)), value, otherwise)
        return value

    try:
        with np.errstate(all="ignore"):
            copy = _standing_in(function, _Library(recorder), {})
            return Parsed(recorder.graph, explored([]), "")
    except Exception:
        return None
