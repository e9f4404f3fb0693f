"""A whole step recorded as a graph. A new target adds only a printer and a loop."""

from collections.abc import Iterable
from dataclasses import dataclass

from trajviz.engine.task import Task
from trajviz.optimizers.state import flattened, rebuilt
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces import Expression, Lowest, Rectangle, Surface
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
    cost: Array
    """The evaluations that the step makes."""

    @property
    def rows(self) -> list[Carried]:
        return [self.x, *self.state.values()]


def trace(
    task: Task,
    optimizer: Stepper,
    graph: Graph | None = None,
    varied: Iterable[str] = (),
    rows: Array = None,
) -> TracedStep:
    """Record one step. Inputs get plain generated names, whatever the rule calls them.

    A parameter that the rule would derive becomes an input only if it is `varied`.
    """
    graph = graph or Graph()
    xp, rule = Tracer(graph), optimizer.rule
    parameters = {
        name: graph.input(f"p{i}") for i, name in enumerate(dict.fromkeys([*rule.numbers, *varied]))
    }
    rule = rule.replace(**parameters)
    t, x = graph.input("t"), graph.input("x", "y")
    sample = [
        graph.input(f"n{2 * i}", f"n{2 * i + 1}") for i in range(task.noise_draws + optimizer.draws)
    ]
    initial = rule.init(xp, x)
    first = {name: graph.lift(value) for name, value in flattened(initial).items()}
    before = {
        name: graph.input(*(f"s{i}_{lane}" for lane in range(len(value.lanes))))
        for i, (name, value) in enumerate(first.items())
    }
    oracle, schedule = task.oracle(xp, sample, rows), task.schedule_for(optimizer)
    rule = rule.scaled(schedule and schedule.factor(xp, t, task.steps))
    moved, following = rule.step(xp, x, rebuilt(initial, before), t, oracle)
    moved, after = oracle.project(moved), flattened(following)

    def carried(first: Traced, before: Traced, after: Array) -> Carried:
        lanes = graph.lift(after).lanes
        return Carried(first, before, Traced(graph, lanes * (len(before.lanes) // len(lanes))))

    state = {name: carried(first[name], before[name], after[name]) for name in first}
    return TracedStep(graph, t, parameters, sample, carried(x, x, moved), state, oracle.cost)


def probe_task(steps: int = 500) -> Task:
    """A plain task on which to study an optimizer, whatever the problem at hand."""
    square, function = Rectangle.square(10.0), Expression("x^4/100 + x*y/3 + 2y^2 + x^2")
    surface = Surface("", function, square, False, square, (7.0, -5.0), (), 0.0, Lowest.NONE, 1.0)
    return Task(surface, steps)


def parameters_in_use(optimizer: Stepper) -> list[str]:
    """The numeric parameters on which the path depends, under the rule's structural options."""
    step = trace(probe_task(), optimizer)
    used = {node for row in step.rows for value in (row.first, row.after) for node in value.lanes}
    used.update(step.graph.needed_for(used))
    return [name for name, value in step.parameters.items() if value.lanes[0] in used]
