"""Finding where a rule draws random numbers or reads what changes. A trace would freeze that."""

import pickle
import random
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from trajviz.optimizers.loading import files_of
from trajviz.optimizers.rule import Rule
from trajviz.tracing import Graph

_GENERATORS = np.random.Generator, np.random.RandomState, random.Random


def impurity(rule: Rule, trace: Callable[[Graph], object]) -> tuple[str, int] | None:
    """The file and line at fault, if `trace` draws numbers or does not always record the same."""
    if not (files := files_of(type(rule))):
        return None
    graphs = [Graph() for _ in range(3)]
    first, *repeats = (_watched(files, trace, graph) for graph in graphs)
    # Another thread may draw at the same moment, but not at the same line three times over.
    always = set.intersection(*({line.place for line in run if line.drew} for run in repeats))
    places = [line.place for line in first if line.drew and line.place in always]
    if not places and any(graph.nodes != graphs[0].nodes for graph in graphs):
        pairs = (pair for repeat in repeats for pair in zip(first, repeat, strict=False))
        places = [a.place for a, b in pairs if a.facts != b.facts] or [first[-1].place]
    return places[0] if places else None


class _Line:
    """One executed line of the user's code, and what it did."""

    def __init__(self, frame: FrameType) -> None:
        self.place = frame.f_code.co_filename, frame.f_lineno
        self._before = _generator_states(frame)
        self.drew = False
        self.facts: Any = None

    def finish(self, frame: FrameType, graph: Graph) -> None:
        after = _generator_states(frame)
        self.drew = any(after.get(key, state) != state for key, state in self._before.items())
        numbers = [v for v in frame.f_locals.values() if isinstance(v, int | float | np.ndarray)]
        self.facts = repr(numbers), hash(tuple(graph.nodes))


def _generator_states(frame: FrameType) -> dict[int, Any]:
    """The states of the global random generators, and of those that the frame can name."""
    owner = type(frame.f_locals.get("self"))
    scopes = frame.f_locals, frame.f_globals, *map(vars, owner.__mro__)
    named = [v for scope in scopes for v in list(scope.values()) if isinstance(v, _GENERATORS)]
    states = {id(g): pickle.dumps(g) for g in named if not isinstance(g, random.SystemRandom)}
    return {0: (hash(random.getstate()), pickle.dumps(np.random.get_state())), **states}


def _watched(files: set[str], trace: Callable[[Graph], object], graph: Graph) -> list[_Line]:
    """The lines of these files that a trace runs, in the order in which they finish."""
    finished: list[_Line] = []

    def follower(frame: FrameType) -> Iterator[None]:
        while True:
            line = _Line(frame)
            yield
            line.finish(frame, graph)
            finished.append(line)

    def on_call(frame: FrameType, *_: Any) -> Callable[..., Any] | None:
        lines = follower(frame)

        def on_line(*_: Any) -> Callable[..., Any]:
            next(lines)
            return on_line

        return on_line if frame.f_code.co_filename in files else None

    debugger = sys.gettrace()
    sys.settrace(on_call)
    try:
        trace(graph)
    finally:
        sys.settrace(debugger)
    return finished
