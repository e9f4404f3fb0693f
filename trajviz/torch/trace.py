"""One step of a rule on weight tensors, recorded as a graph.

The graph's inputs are named `p` (what the parameter holds), `t`, `rule.<parameter>`,
`state.<entry>`, `grad<n>` (the n-th gradient evaluation) and `sum<n>` (a sum over all weights).
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, NoReturn

import numpy as np

from trajviz.errors import InputError
from trajviz.optimizers import Rule, State
from trajviz.tracing import Array, Graph, Node, Traced, Tracer

STEP, ITERATE, HELD = "step", "iterate", "held"
"""The backend's own entries in a parameter's state."""


class Level(IntEnum):
    """What a value varies with, and so where it is computed."""

    HOST = 0  # Hyperparameters and the step number: NumPy float64.
    REDUCED = 1  # Sums over all weights: float64 on the device, never read back.
    COORDINATE = 2


class Evaluation(NamedTuple):
    point: int
    independent: bool


@dataclass(frozen=True)
class Trace:
    graph: Graph
    levels: list[Level]
    terms: dict[str, int]
    """What each sum adds up."""
    start: dict[str, int]
    """The initial state."""
    evaluations: list[Evaluation]
    """The first is where the parameters sit between steps."""
    finish: dict[str, int]
    """The parameter and the state after the step."""

    def level_of(self, name: str) -> Level:
        return self.levels[self.graph.add(Node("input", text=name))]


def record(rule: Rule, graph: Graph, *, sliced: bool) -> Trace:
    """Trace `rule` for a tensor that has rows (`sliced`) or has none."""
    recorder = _Recorder(rule, graph, sliced)
    try:
        start, evaluations, finish = recorder.whole_step()
    except (TypeError, IndexError, AttributeError) as error:
        raise InputError(f"{rule.name} cannot run on tensors: {error}") from error
    levels = _levels(graph, start, finish)
    return Trace(graph, levels, recorder.xp.terms, start, evaluations, finish)


class _Weights(Tracer):
    """Sums span every weight that the optimizer holds."""

    def __init__(self, graph: Graph, sliced: bool) -> None:
        super().__init__(graph)
        self.terms: dict[str, int] = {}
        self.size = self.sum(1.0)
        self.slices = (_Slices(graph, "row"), _Slices(graph, "tensor")) if sliced else ()

    def sum(self, x: Array) -> Array:
        (term,) = self.graph.lift(x).lanes
        self.terms[f"sum{term}"] = term
        return self.graph.input(f"sum{term}")

    def point(self, first: Array, second: Array) -> NoReturn:
        raise TypeError("xp.point builds a point of the plane")


class _Slices(Tracer):
    """Sums stay within each row of a tensor, or within the tensor."""

    def __init__(self, graph: Graph, extent: str) -> None:
        super().__init__(graph)
        self.extent = extent
        self.size = self.sum(1.0)

    def sum(self, x: Array) -> Array:
        return self.graph.apply(f"{self.extent}_sum", x, self.graph.input("p"))

    def everywhere(self, condition: Array) -> Array:
        return self.graph.apply("everywhere", self.graph.lift(condition))


class _Problem:
    """Answers each request for a gradient with a new input, and notes where it was asked."""

    def __init__(self, graph: Graph, evaluations: list[Evaluation]) -> None:
        self.graph = graph
        self.evaluations = evaluations

    def grad(self, point: Array) -> Array:
        evaluation = Evaluation(self.graph.lift(point).lanes[0], independent=False)
        if evaluation not in self.evaluations:
            self.evaluations.append(evaluation)
        return self.graph.input(f"grad{self.evaluations.index(evaluation)}")

    def resample(self, point: Array) -> Array:
        self.evaluations.append(Evaluation(self.graph.lift(point).lanes[0], independent=True))
        return self.graph.input(f"grad{len(self.evaluations) - 1}")

    def hessian(self, point: Array) -> NoReturn:
        raise TypeError("it needs exact second derivatives, which only surfaces have")

    def project(self, point: Array, metric: Array = None) -> Array:
        return point


class _Recorder:
    def __init__(self, rule: Rule, graph: Graph, sliced: bool) -> None:
        self.rule = rule.replace(**{key: graph.input(f"rule.{key}") for key in rule.numbers})
        self.graph = graph
        self.xp = _Weights(graph, sliced)

    def whole_step(self) -> tuple[dict[str, int], list[Evaluation], dict[str, int]]:
        p, t = self.graph.input("p"), self.graph.input("t")
        initial = self.rule.init(self.xp, p)
        state = State(**{key: self.graph.input(_state_name(key)) for key in vars(initial)})
        start = self.named(initial)
        if self.first_point(p, state, t) == p.lanes[0] or not self.starts_at(p, initial):
            problem = _Problem(self.graph, [Evaluation(p.lanes[0], independent=False)])
            x, state = self.rule.step(self.xp, p, state, t, problem)
            finish = {"p": self.node(x)}
        else:
            # The parameters hold the point of evaluation, and the iterate moves into the state.
            name = f"state.{ITERATE}"
            problem = _Problem(self.graph, [])
            x, state = self.rule.step(self.xp, self.graph.input(name), state, t, problem)
            start[name] = p.lanes[0]
            finish = {"p": self.first_point(x, state, t + 1), name: self.node(x)}
        if vars(state).keys() != vars(initial).keys():
            raise TypeError("step must return the same state entries as init")
        return start, problem.evaluations, finish | self.named(state)

    def first_point(self, x: Array, state: State, t: Array) -> int:
        problem = _Problem(self.graph, [])
        self.rule.step(self.xp, x, state, t, problem)
        return problem.evaluations[0].point if problem.evaluations else self.node(x)

    def starts_at(self, p: Traced, initial: State) -> bool:
        """Whether step 1 evaluates at the initial weights, as the user's first backward does."""
        point = self.first_point(p, initial, np.float64(1))
        inputs = [i for i, node in enumerate(self.graph.nodes) if node.op == "input"]
        generic = dict(zip(inputs, np.random.default_rng(0).random(len(inputs)), strict=True))
        with np.errstate(all="ignore"):
            (value,) = self.graph.evaluate([point], generic)
        return bool(np.isclose(value, generic[p.lanes[0]], rtol=1e-12, atol=0))

    def node(self, value: Array) -> int:
        return self.graph.lift(value).lanes[0]

    def named(self, state: State) -> dict[str, int]:
        return {_state_name(key): self.node(value) for key, value in vars(state).items()}


def state_key(entry: str) -> str:
    """The key of a rule's state entry in `optimizer.state[p]`."""
    return f"{entry}_" if entry in (STEP, ITERATE, HELD) else entry


def _state_name(entry: str) -> str:
    return f"state.{state_key(entry)}"


def _levels(graph: Graph, start: dict[str, int], finish: dict[str, int]) -> list[Level]:
    """A state entry has the highest level that it ever reaches: `total=0.0` may become a sum."""
    fixed = {"p": Level.COORDINATE, "grad": Level.COORDINATE, "sum": Level.REDUCED}
    entries = dict.fromkeys(start, Level.HOST)
    while True:
        levels: list[Level] = []
        for _, args, text in graph.nodes:
            own = entries.get(text, fixed.get(text.rstrip("0123456789"), Level.HOST))
            levels.append(max((levels[arg] for arg in args), default=own))
        reached = {name: max(levels[start[name]], levels[finish[name]]) for name in start}
        if reached == entries:
            return levels
        entries = reached
