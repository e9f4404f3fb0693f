"""Checking that a user's rule keeps to the protocol, so that a mistake shows at its line."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from trajviz.errors import InputError
from trajviz.optimizers import loading
from trajviz.optimizers.oracle import Oracle, Source
from trajviz.optimizers.purity import impurity
from trajviz.optimizers.rule import Rule
from trajviz.optimizers.state import State, flattened
from trajviz.tracing import Array, Batched, Graph, Namespace, Tracer
from trajviz.tracing.graph import KINDS

_BEGIN_WITH = {2: "xp.zeros_like(x)", 4: "xp.eye() or xp.zeros_like(xp.eye())"}


def verify(rule: Rule) -> None:
    """Trace two steps and run two in NumPy."""
    if rule.tuned is not None and rule.tuned not in rule.numbers:
        raise InputError(
            f"{rule.title} has no parameter {rule.tuned!r} to tune; add lr = 0.01, "
            'name another with tuned = "...", or say tuned = None'
        )
    numbers = rule.replace(**rule.numbers)
    _blamed(rule, lambda: traced(rule))
    with np.errstate(all="ignore"):
        _blamed(rule, lambda: _rehearse(numbers, Batched(3), np.ones((2, 3)), np.float64(1)))
    if place := impurity(rule, lambda graph: traced(rule, graph)):
        raise InputError(
            f"{Path(place[0]).name}, line {place[1]}: a rule must be a pure function, but this "
            "line draws random numbers or depends on something that changes; keep memory in the "
            "State, and use problem.normal() for randomness"
        )


def traced(rule: Rule, graph: Graph | None = None) -> Oracle:
    """The oracle of a traced step, which knows what was asked of it."""
    graph = graph or Graph()
    rule = rule.replace(**{name: graph.input(f"p.{name}") for name in rule.numbers})
    return _rehearse(rule, Tracer(graph), graph.input("x", "y"), graph.input("t"))


def _rehearse(rule: Rule, xp: Namespace, x: Array, t: Array) -> Oracle:
    source = Source(
        gradient=lambda point, other: (2 + other) * point,
        value=lambda point: xp.dot(point, point),
        normal=lambda count: x + count,
        hessian=lambda point: (point[0], point[1], point[0]),
    )
    state = rule.init(xp, x)
    if not isinstance(state, State):
        raise TypeError("init must return a State, as in State(m=xp.zeros_like(x))")
    widths = _widths(state)
    for _ in range(2):
        result = rule.step(xp, x, state, t, oracle := Oracle(xp, source))
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], State)):
            raise TypeError("step must return the new point and a State")
        x, state = result
        if (width := _width(x)) != 2:
            raise TypeError(f"step must return a point first, not a {KINDS[width]}")
        if (after := _widths(state)).keys() != widths.keys():
            raise TypeError(f"step returns the state {[*after]}, but init {[*widths]}")
        for name, width in after.items():
            if width > widths[name]:
                how = _BEGIN_WITH[width]
                raise TypeError(f"{name} becomes a {KINDS[width]}, so init must use {how}")
    return oracle


def _widths(state: State) -> dict[str, int]:
    return {name: _width(value) for name, value in flattened(state).items()}


def _width(value: Array) -> int:
    """1 for a number, 2 for a point and 4 for a matrix."""
    if isinstance(value, np.ndarray):
        return 2 ** max(value.ndim - 1, 0)
    return len(Graph().lift(value).lanes)


def _blamed(rule: Rule, rehearsal: Callable[[], object]) -> None:
    """An error points at the user's line that raised it, or else at the last one that returned."""
    files, places = loading.files_of(type(rule)), [loading.place_of(type(rule))]

    def note(frame: FrameType, event: str, _: Any) -> None:
        if event == "return" and frame.f_code.co_filename in files:
            places.append((frame.f_code.co_filename, frame.f_lineno))

    profiler = sys.getprofile()
    sys.setprofile(note)
    try:
        rehearsal()
    except Exception as error:
        raise InputError(loading.described(error, files, places[-1])) from error
    finally:
        sys.setprofile(profiler)
