"""Printing the traced step, and the watch on outcomes, as one LLVM kernel."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from trajviz.engine.outcomes import FOLDS, folded, observe
from trajviz.engine.task import Task
from trajviz.engine.traced import Carried, TracedStep, trace
from trajviz.optimizers.stepper import Stepper
from trajviz.tracing import Array, Subgraph, Traced, Tracer, elementary, llvm
from trajviz.tracing.graph import LOOPING
from trajviz.tracing.namespace import OPERATORS

LANES = 64
"""Runs in a block. They share one small buffer, and the CPU overlaps their vectors."""

_EXACT = {*OPERATORS, *LOOPING, "input", "constant", "where", "maximum", "minimum"}
_EXACT |= {"abs", "sign", "floor", "ceil", "sqrt"}
_LONG = 250  # The nodes in a step so long that the CPU cannot overlap it with the next lanes'.


@dataclass(frozen=True)
class Kernel:
    """A kernel's source, and the meaning of the arrays that it is given."""

    source: str
    step: TracedStep
    limits: Traced
    """The task's tolerance and steps."""
    rows: dict[str, Carried]
    """What each run keeps in its buffer, in order. A point takes two rows."""
    height: int
    """The rows of a buffer. The last are the kernel's own, for values such as 1 - beta."""
    shared: list[int]
    """The table's columns: nodes that are the same for all runs, such as beta^t."""
    exact: bool
    """Whether it has only operations that round as NumPy's do."""


def kernel_for(
    task: Task, optimizer: Stepper, varied: Collection[str], watched: Mapping[str, str]
) -> Kernel:
    """The tolerance and the steps are data, and need no kernel of their own. Schedules do."""
    general = replace(task, tolerance=0.0, steps=task.steps if task.schedule_for(optimizer) else 0)
    return _printed(general, optimizer, tuple(varied), tuple(watched.items()))


@lru_cache(maxsize=1024)
def _printed(
    task: Task, optimizer: Stepper, varied: Collection[str], folds: Collection[tuple[str, str]]
) -> Kernel:
    """Pass t observes the point that it starts from, and so shares the gradient with the rule.

    After steps + 1 passes, the row `previous` holds the final point and the records are whole.
    """
    step, watched = trace(task, optimizer, varied=varied), dict(folds)
    graph, xp, x = step.graph, Tracer(step.graph), step.x.before
    previous = graph.input("previous_x", "previous_y")
    rows = {"x": step.x, "previous": Carried(x, previous, x)}
    rows |= {f"state {name}": carried for name, carried in step.state.items()}
    limits: Array = graph.input("tolerance", "last_step")
    observed = replace(task, tolerance=limits[0], steps=limits[1])
    spent = graph.input("spent_so_far")
    if "spent" in watched:
        rows["spent so far"] = Carried(graph.lift(0.0), spent, spent + step.cost)
    seen = observe(xp, observed, x, previous, step.t - 1, watched, spent + step.cost)
    for name, how in watched.items():
        record = graph.input(name)
        rows[name] = Carried(graph.lift(FOLDS[how]), record, folded(xp, how, record, *seen[name]))

    samples = [lane for point in step.sample for lane in point.lanes]
    parameters = [step.parameters[name].lanes[0] for name in varied]
    powers = _running_powers(step, parameters)
    rows |= {f"power {node}": carried for node, carried in powers.items()}
    before = [lane for row in rows.values() for lane in row.before.lanes]
    after = [lane for row in rows.values() for lane in row.after.lanes]
    rows |= {f"parameter {name}": Carried(*3 * [step.parameters[name]]) for name in varied}
    cells, by_step = before + parameters, [*before, *samples, *step.t.lanes]

    def independent_of(sources: list[int]) -> set[int]:
        variables = {i for i, node in enumerate(graph.nodes) if node.op != "constant"}
        return variables - graph.depending_on([*sources, *graph.within_loops()])

    shared = independent_of(cells + samples)
    exact = all(graph.nodes[node].op in _EXACT for node in graph.needed_for(after, shared))
    given = {node: node for node in shared} | {n: c.before.lanes[0] for n, c in powers.items()}
    after = after if exact else elementary.expanded(graph, after, given)
    each_step = Subgraph(graph, after, {*cells, *samples, *shared, *independent_of(by_step)})
    fixed = [node for node in each_step.sources if node not in {*cells, *samples, *shared}]
    once = Subgraph(graph, fixed, {*cells, *shared})
    columns = sorted(shared & {*once.sources, *each_step.sources})
    memory = _Memory(cells + fixed, columns, samples)
    each_block = [
        f"%buffer.at = mul i64 %run, {len(memory.cells)}",
        "%buffer = getelementptr double, ptr %buffers, i64 %buffer.at",
        "%stream = urem i64 %run, %streams",
        *memory.update("once", once, fixed, 0),
        *llvm.loop("step", 0, "%steps", 1, memory.update("each", each_step, before, "%step")),
    ]
    body = llvm.loop("run", 0, "%runs", LANES, each_block)
    source = llvm.module(["buffers", "table", "noise"], ["runs", "steps", "streams"], body)
    return Kernel(source, step, limits, rows, len(memory.cells), columns, exact)


def _running_powers(step: TracedStep, parameters: list[int]) -> dict[int, Carried]:
    """beta^t, for a beta that differs by run, as a product that gains a factor at each step."""
    graph, powers = step.graph, {}
    for index, (op, args, _) in enumerate(tuple(graph.nodes)):
        if op == "pow" and args[0] in parameters and args[1:] == step.t.lanes:
            base, power = Traced(graph, args[:1]), graph.input(f"power{index}")
            # Subnormal numbers are slow, and their products never round down to zero.
            after = graph.apply("where", abs(power) < 1e-300, 0.0, power * base)
            powers[index] = Carried(base, power, after)
    return powers


def _width(part: Subgraph) -> int:
    """More lanes at once, where the CPU would otherwise wait for each result in turn."""
    if any(node.op == "loop" for node in part.graph.nodes):
        return 32
    return 8 if len(part.graph.nodes) < _LONG else 16


class _Memory(NamedTuple):
    """The nodes in a block's buffer, in a row of the table, and in a step's noise."""

    cells: list[int]
    columns: list[int]
    samples: list[int]

    def update(self, name: str, part: Subgraph, targets: list[int], step: object) -> list[str]:
        """A loop over the lanes of a block, which writes a subgraph's outputs to their cells."""
        own, vector = f"%{name}.", llvm.Vector("double", _width(part))
        outer, inner = [], [f"{own}cells = getelementptr double, ptr %buffer, i64 %{name}"]
        for node, argument in zip(part.sources, part.arguments, strict=True):
            value = own + argument
            if node in self.cells:
                inner += vector.load(value, f"{own}cells", self.cells.index(node) * LANES)
            elif node in self.columns:
                outer += llvm.index(value, step, len(self.columns), self.columns.index(node))
                outer += vector.broadcast(value, "%table", f"{value}.index")
            else:
                outer += llvm.index(
                    f"{value}.row", step, len(self.samples), self.samples.index(node)
                )
                outer += llvm.index(f"{value}.first", f"{value}.row.index", "%streams", "%stream")
                inner += llvm.index(value, f"{value}.first.index", 1, f"%{name}")
                inner += vector.load(value, "%noise", f"{value}.index")
        lines, results = vector.arithmetic(part, own)
        for node, result in zip(targets, results, strict=True):
            row = self.cells.index(node)
            lines += vector.store(result, f"{own}cells", row * LANES, f"{own}to{row}")
        return outer + llvm.loop(name, 0, LANES, vector.width, inner + lines)
