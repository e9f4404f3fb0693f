"""Checking that a user's rule keeps to the protocol, so that a mistake shows at its line."""

import inspect
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from trajviz.errors import InputError
from trajviz.optimizers.loading import blaming
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.purity import impurity
from trajviz.optimizers.rule import Rule, State
from trajviz.tracing import NUMPY, Array, Graph, Namespace, Tracer


def verify(rule: Rule) -> None:
    """Trace two steps and run two in NumPy."""
    if rule.tuned not in rule.numbers:
        raise InputError(
            f"{rule.title} has no parameter {rule.tuned!r} to tune; "
            'add lr = 0.01, or name another with tuned = "..."'
        )
    _traced(rule, Graph())
    with np.errstate(all="ignore"):
        _rehearse(rule.replace(**rule.numbers), NUMPY, np.ones((2, 3)), np.float64(1))
    if place := impurity(rule, lambda graph: _traced(rule, graph)):
        raise InputError(
            f"{Path(place[0]).name}, line {place[1]}: a rule must be a pure function, but this "
            "line draws random numbers or depends on something that changes; keep memory in the "
            "State, and use --noise for randomness"
        )


def _traced(rule: Rule, graph: Graph) -> None:
    traced = rule.replace(**{name: graph.input(name) for name in rule.numbers})
    _rehearse(traced, Tracer(graph), graph.input("x", "y"), graph.input("t"))


def _rehearse(rule: Rule, xp: Namespace, x: Array, t: Array) -> None:
    with _blaming_method(rule.init):
        state = rule.init(xp, x)
        if not isinstance(state, State):
            raise TypeError("init must return a State, as in State(m=xp.zeros_like(x))")
        widths = _widths(state)
    for _ in range(2):
        oracle = Oracle(lambda point, other: (2 + other) * point, lambda p: (p[0], p[1], p[0]))
        with _blaming_method(rule.step):
            result = rule.step(xp, x, state, t, oracle)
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


def _blaming_method(method: Any) -> AbstractContextManager[None]:
    code = inspect.unwrap(method).__code__
    return blaming(code.co_filename, code.co_firstlineno)
