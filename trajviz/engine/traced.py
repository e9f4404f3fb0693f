"""A whole step recorded as a graph. A new target adds only a printer and a loop."""

from dataclasses import dataclass

from trajviz.engine.noise import DRAWS
from trajviz.engine.step import SampledProblem, Task, advance
from trajviz.optimizers import State
from trajviz.optimizers.specs import Optimizer
from trajviz.tracing import Array, Graph, Traced, Tracer


@dataclass(frozen=True)
class Carried:
    """A value that passes from each step to the next, with one lane per coordinate."""

    first: Traced
    """Its value before step 1, in terms of the start (the input x) and the parameters."""
    before: Traced
    after: Traced


@dataclass(frozen=True)
class TracedStep:
    graph: Graph
    t: Traced
    parameters: dict[str, Traced]
    sample: list[Traced]
    """The step's standard normal points, as `noise.draws` orders them."""
    x: Carried
    state: dict[str, Carried]


def trace(task: Task, optimizer: Optimizer, graph: Graph | None = None) -> TracedStep:
    """Record one step. Inputs get plain generated names, whatever the rule calls them."""
    graph = graph or Graph()
    xp, rule = Tracer(graph), optimizer.rule
    parameters = {name: graph.input(f"p{i}") for i, name in enumerate(rule.numbers)}
    rule = rule.replace(**parameters)
    t, x = graph.input("t"), graph.input("x", "y")
    sample = [graph.input(f"n{2 * i}", f"n{2 * i + 1}") for i in range(DRAWS)]
    first = {name: graph.lift(value) for name, value in vars(rule.init(xp, x)).items()}
    before = {
        name: graph.input(*(f"s{i}_{lane}" for lane in range(len(value.lanes))))
        for i, (name, value) in enumerate(first.items())
    }
    problem = SampledProblem(xp, task, sample)
    moved, after = advance(problem, rule, task.schedule_for(optimizer), x, State(**before), t)

    def carried(first: Traced, before: Traced, after: Array) -> Carried:
        lanes = graph.lift(after).lanes
        return Carried(first, before, Traced(graph, lanes * (len(before.lanes) // len(lanes))))

    state = {name: carried(first[name], before[name], getattr(after, name)) for name in first}
    return TracedStep(graph, t, parameters, sample, carried(x, x, moved), state)
