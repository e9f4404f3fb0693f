"""A user's Python function as a surface: traced if that gives its own values, and else called."""

import inspect
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from trajviz.errors import InputError
from trajviz.optimizers import loading
from trajviz.surfaces import symbolic
from trajviz.surfaces.calling import UNDEFINED, Caller, Many, callers
from trajviz.surfaces.function import TRACED, Expression, Function, Speed
from trajviz.surfaces.rectangle import Rectangle
from trajviz.surfaces.tokens import canonical
from trajviz.surfaces.unparsing import unparsed
from trajviz.tracing import Array, Namespace


def domain_of(function: Any) -> Rectangle | None:
    """The extent of a scipy interpolator: the function itself, or one that bounds its values."""
    if not inspect.isfunction(function):
        return _extent(function)
    for extent in filter(None, map(_extent, symbolic.values_used(function))):
        with suppress(Exception):
            inner, outer = (
                Caller(function).looped(np.array(points))
                for points in ([extent.centre], extent.scaled(1.01).corners)
            )
            if np.isfinite(inner).all() and np.isnan(outer).all():
                return extent
    return None


def _extent(function: Any) -> Rectangle | None:
    if (
        inspect.ismodule(function)
        or isinstance(function, type)
        or symbolic.library_of(function) != "scipy"
    ):
        return None
    axes = getattr(function, "get_knots", lambda: getattr(function, "grid", None))()
    points: Any = getattr(function, "points", getattr(function, "y", None))
    with suppress(TypeError, ValueError):
        x, y = np.transpose(points) if axes is None else axes
        return Rectangle.around(np.array([(min(x), min(y)), (max(x), max(y))]))
    return None


def _keywords(function: Any) -> dict[str, inspect.Parameter]:
    """Its parameters that have a number as their default, which are its constants."""
    with suppress(ValueError):
        parameters = inspect.signature(function).parameters.values()
        return {canonical(p.name): p for p in parameters if type(p.default) in (int, float)}
    return {}


def from_python(
    function: Any,
    name: str,
    gradient: Any,
    constants: Mapping[str, float],
    domain: Rectangle | None,
) -> Function:
    keywords = _keywords(function)
    made = _from_python(
        _fixed(function, constants), name, gradient and _fixed(gradient, constants), domain
    )
    made.constants = {
        key: constants.get(key, parameter.default) for key, parameter in keywords.items()
    }
    return made


def _fixed(function: Any, constants: Mapping[str, float]) -> Any:
    values = {}
    for key, parameter in _keywords(function).items():
        if key in constants:
            whole = type(parameter.default) is int and constants[key] % 1 == 0
            values[parameter.name] = int(constants[key]) if whole else constants[key]
    return partial(function, **values) if values else function


def _from_python(function: Any, name: str, gradient: Any, domain: Rectangle | None) -> Function:
    points = _sample(domain)
    caller, expected = _working(function, name, points)
    points, expected = points[np.isfinite(expected)], expected[np.isfinite(expected)]
    variables = _variables(caller)
    given = gradient and Caller(gradient)
    own = partial(given.looped, width=2) if given else None
    called = Called(caller, name, variables, points, expected, domain)
    if own and not called.is_gradient(own):
        raise InputError(f"the gradient that was given does not match the slopes of {name}")
    if parsed := symbolic.traced(function, takes_point=caller.takes_point):
        parsed = parsed._replace(variables=variables)
        traced = _Traced(parsed._replace(text=unparsed(parsed)), name)
        if _matches(lambda p: traced.value(p.T), points, expected, caller.precision):
            return traced
    called.differentiate(
        [(own, False)] if own else caller.gradients(),
        "the gradient given" if own else f"{caller.library}'s autodiff",
    )
    return called


class _Traced(Expression):
    remark = TRACED

    def __init__(self, parsed: Any, name: str) -> None:
        super().__init__(parsed)
        self.formula, self.has_formula = self.formula or name, bool(self.formula)

    @property
    def identity(self) -> str:
        return super().identity if self.parsed.text else repr(self.parsed.graph.nodes)


class Called(Function):
    """Second derivatives always come from differences."""

    has_formula = False

    def __init__(
        self,
        caller: Caller,
        name: str,
        variables: tuple[str, str],
        points: Array,
        expected: Array,
        domain: Rectangle | None,
    ) -> None:
        self.formula, self.variables, self.caller = name, variables, caller
        self._points, self._expected = points[:40], expected[:40]
        self._unit = min(1.0, domain.size) if domain else 1.0
        self._nudge = 6e-6 if caller.precision <= 1e-6 else 4e-3
        at_once = (
            way
            for way in caller.values()
            if _matches(way, self._points, self._expected, caller.precision)
        )
        self._at_once: Many | None = next(at_once, None)
        self._gradients: Many = partial(self._differences, self._values)
        self.speed = Speed.BATCHED if self._at_once else Speed.SLOW
        self.remark = "with derivatives by finite differences"

    @property
    def identity(self) -> str:
        return repr([self.remark, *(f"{value:.6g}" for value in self._expected)])

    def differentiate(self, ways: Iterable[tuple[Many, bool]], source: str) -> None:
        """Take the first of these ways that is right."""
        for way, at_once in ways:
            if self.is_gradient(way):
                self._gradients, self.remark = way, f"with derivatives from {source}"
                self.speed = self.speed if at_once else Speed.SLOW
                return

    @np.errstate(all="ignore")
    def is_gradient(self, way: Many) -> bool:
        """It must agree with differences at most points. At the others they may span a kink."""
        slopes = self._differences(self._values, self._points).reshape(-1, 2)
        with suppress(Exception):
            errors = np.abs(way(self._points).reshape(-1, 2) - slopes).max(axis=1)
            noise = 1e-3 * self._nudge * np.abs(self._expected) / self._unit
            return bool(
                np.mean(errors <= 100 * self._nudge * np.abs(slopes).max(axis=1) + noise) > 0.7
            )
        return False

    def _values(self, points: Array) -> Array:
        if self._at_once:
            finite = np.isfinite(points).all(axis=1)
            safe = np.where(finite[:, None], points, self._points[0])
            with suppress(*UNDEFINED):
                return np.where(finite, np.ravel(self._at_once(safe)), np.nan)
            if len(points) > 16:  # One point with no value spoils a whole call.
                return np.concatenate([self._values(half) for half in np.array_split(points, 2)])
        return self.caller.looped(points)[:, 0]

    def _differences(self, function: Many, points: Array) -> Array:
        """Central ones, or one-sided beside a border. Shape (n, 2, results)."""
        steps = self._nudge * np.maximum(np.abs(points), self._unit)
        moves = steps[:, None] * np.eye(2)
        sides = points[:, None] + np.array([moves, -moves])
        above, below = function(sides.reshape(-1, 2)).reshape(2, len(points), 2, -1)
        slopes = (above - below) / 2
        if np.isnan(slopes).any():
            here = function(points).reshape(len(points), 1, -1)
            slopes = np.where(
                np.isnan(above), here - below, np.where(np.isnan(below), above - here, slopes)
            )
        return slopes / steps[..., None]

    @np.errstate(all="ignore")
    def derivatives(
        self, orders: tuple[int, ...], xp: Namespace, x: Array, y: Array
    ) -> Sequence[Array]:
        points, results = np.column_stack([np.ravel(x), np.ravel(y)]), []
        try:
            for order in orders if len(points) else ():
                if order == 2:
                    bends = self._differences(self._gradients, points)
                    results += [
                        bends[:, 0, 0],
                        (bends[:, 0, 1] + bends[:, 1, 0]) / 2,
                        bends[:, 1, 1],
                    ]
                else:
                    results += list(
                        (self._gradients if order else self._values)(points)
                        .reshape(len(points), -1)
                        .T
                    )
        except Exception as error:
            raise _failure(self.caller.function, self.formula, error) from error
        results = results or [np.empty(0)] * (sum(orders) + len(orders))
        return [np.reshape(result, np.shape(x)).astype(float)[()] for result in results]

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError(f"{self.formula} cannot be traced, so a result on it cannot be pickled")


def _sample(domain: Rectangle | None) -> Array:
    """Points at which to check a function: in its domain, or else at many distances."""
    shares = np.random.default_rng(0).random((2, 240))
    if domain:
        return domain.at(shares).T
    return ((2 * shares - 1) * np.resize([1, 2, 5, 0.1, 3, 20, 300, 1e4], 240)).T


def _working(function: Any, name: str, points: Array) -> tuple[Caller, Array]:
    """The first way to call it that gives numbers, and those numbers."""
    errors: list[Exception] = []
    for caller in callers(function):
        try:
            with warnings.catch_warnings(action="ignore"):
                values, again = (caller.looped(points[:count])[:, 0] for count in (None, 40))
            if not np.isfinite(values).any():
                with caller.scope():
                    answer = caller.one(points[0])
                kind = TypeError if np.size(answer) != 1 else ValueError
                raise kind(f"it must return one finite number, not {answer!r:.40}")
        except Exception as error:
            errors.append(error)
            continue
        if not np.array_equal(values[:40], again, equal_nan=True):
            raise InputError(
                f"{name} gives different values at the same point; use --noise or --data"
            )
        return caller, values
    advice = "; if it has values only in some region, give a box" * isinstance(errors[0], UNDEFINED)
    raise InputError(f"{_failure(function, name, errors[0])}{advice}") from errors[0]


def _failure(function: Any, name: str, error: Exception) -> InputError:
    function = getattr(function, "func", function)
    files = loading.files_of(function if inspect.isroutine(function) else type(function))
    return InputError(f"{name} fails: {loading.described(error, files)}")


def _matches(way: Many, points: Array, expected: Array, precision: float) -> bool:
    with suppress(Exception), np.errstate(all="ignore"):
        found = np.ravel(way(points))
        slack = precision * (np.abs(expected) + 1e-3 * np.quantile(np.abs(expected), 0.25))
        return found.shape == expected.shape and bool((np.abs(found - expected) <= slack).all())
    return False


def _variables(caller: Caller) -> tuple[str, str]:
    with suppress(ValueError):
        first, second = map(canonical, list(inspect.signature(caller.function).parameters)[:2])
        if (
            not caller.takes_point
            and first != second
            and first[:1].isalpha()
            and second[:1].isalpha()
        ):
            return first, second
    return "x", "y"
