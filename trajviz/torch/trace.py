"""One step of a rule on weight tensors, recorded as a graph.

The graph's inputs are named `p` (what the parameter holds), `t`, `rule.<parameter>`,
`state.<entry>`, `grad<n>` (the n-th gradient evaluation) and `sum<n>` (a sum over all weights).
"""

from dataclasses import dataclass
from typing import Any, NoReturn

from trajviz.optimizers import Oracle, Rule, State
from trajviz.torch.pattern import ITERATE, Answer, Pattern, first_point, keyed
from trajviz.tracing import Array, Graph, Namespace, Tracer


@dataclass(frozen=True)
class Trace:
    graph: Graph
    by_weight: set[int]
    """The nodes that differ from weight to weight. The rest are scalars."""
    terms: dict[str, int]
    """What each sum adds up."""
    probes: list[tuple[int, bool]]
    """For each gradient after the first: its point, and whether its sample is independent."""
    finish: dict[str, int]
    """The parameter and the state after the step."""
    sliced: bool
    """Whether the rule sums by row or by tensor, which the trace leaves out."""

    def node(self, name: str) -> int:
        return self.graph.input(name).lanes[0]


def _unfused() -> NoReturn:
    raise TypeError("losses and loops take the direct path")


class _Sums(Tracer):
    """Sums span every weight that the optimizer holds."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.terms: dict[str, int] = {}
        self.size, self.sliced = self.sum(1.0), False

    def sum(self, x: Array) -> Array:
        (term,) = self.graph.lift(x).lanes
        self.terms[f"sum{term}"] = term
        return self.graph.input(f"sum{term}")

    def repeat(self, body: Any, values: Any, limit: int) -> NoReturn:
        _unfused()

    @property
    def slices(self) -> tuple[Namespace, ...]:
        self.sliced = True
        return ()


def record(rule: Rule, pattern: Pattern, graph: Graph) -> Trace:
    probes: list[tuple[int, bool]] = []
    xp, p, t = _Sums(graph), graph.input("p"), graph.input("t")
    rule = rule.replace(**{key: graph.input(f"rule.{key}") for key in rule.numbers})

    def probe(point: Array, independent: bool) -> Answer:
        probes.append((graph.lift(point).lanes[0], independent))
        return Answer(graph.input(f"grad{len(probes)}"), _unfused)

    def named(x: Array, state: State) -> dict[str, int]:
        values = keyed(state) | ({ITERATE: x} if pattern.elsewhere else {})
        return {f"state.{key}": graph.lift(value).lanes[0] for key, value in values.items()}

    start = named(p, rule.init(xp, p))
    x = graph.input(f"state.{ITERATE}") if pattern.elsewhere else p
    oracle = Oracle(xp, pattern.source(x, lambda: Answer(graph.input("grad0"), _unfused), probe))
    after, state = rule.step(
        xp, x, pattern.state(lambda key: graph.input(f"state.{key}")), t, oracle
    )
    point = first_point(rule, xp, after, state, t + 1) if pattern.elsewhere else after
    finish = {"p": graph.lift(point).lanes[0], **named(after, state)}

    # An entry that starts as a scalar, such as m=0.0, may come to differ by weight later.
    sources = {"p", *(f"grad{index}" for index in range(len(probes) + 1))}
    sources |= {f"state.{key}" for key in pattern.wide}
    while True:
        by_weight = graph.depending_on(graph.input(*sources).lanes)
        grown = sources | {name for name in start if by_weight & {start[name], finish[name]}}
        if grown == sources:
            return Trace(graph, by_weight, xp.terms, probes, finish, xp.sliced)
        sources = grown
