"""Printing the traced step, and the watch on outcomes, as one numba kernel."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from trajviz.engine.noise import DRAWS
from trajviz.engine.outcomes import FOLDS, observe
from trajviz.engine.reference import Batch
from trajviz.engine.traced import Carried, TracedStep, trace
from trajviz.tracing import INFIX, OPERATIONS, Array, Graph, Printer, Traced, Tracer

LANES = 64
"""Runs in the innermost loop. They share one small buffer, and the CPU takes several at once."""

_PRINTER = Printer(
    INFIX
    | {
        "and": "({} != 0) & ({} != 0)",
        "or": "({} != 0) | ({} != 0)",
        "where": "where({} != 0, {}, {})",
        "abs": "abs({})",
        "floor": "np.floor({})",
        "ceil": "np.ceil({})",
        "cbrt": "math.copysign(abs({0}) ** (1 / 3), {0})",
        # These three pass NaN on, as NumPy's do.
        "maximum": "where(({0} >= {1}) | ({0} != {0}), {0}, {1})",
        "minimum": "where(({0} <= {1}) | ({0} != {0}), {0}, {1})",
        "sign": "where({0} > 0, 1.0, where({0} < 0, -1.0, {0}))",
    },
    call="math.{op}({args})",
)

_LOOP = """\
def kernel(runs, table, noise, blocks, steps, streams):
    for block in range(blocks):
        base = block * {size}
        stream = block * {lanes} % streams
        for step in range(steps):
            {shared}
            for lane in range({lanes}):
                {body}
"""


@dataclass(frozen=True)
class Program:
    """A kernel's source, and the meaning of the arrays that it is given."""

    source: str
    step: TracedStep
    rows: dict[str, Carried]
    """What each run keeps in its buffer, in order. A point takes two rows."""
    shared: list[int]
    """The table's columns: nodes that depend only on the step and on parameters common to all."""


def program(batch: Batch, watched: Mapping[str, str]) -> Program:
    """Pass t observes the point that it starts from, and so shares the gradient with the rule.

    After steps + 1 passes, the row `previous` holds the final point and the records are whole.
    """
    step = trace(batch.task, batch.optimizer)
    graph, x = step.graph, step.x.before
    previous = graph.input("previous_x", "previous_y")
    rows = {"x": step.x, "previous": Carried(x, previous, x)}
    rows |= {f"state {name}": carried for name, carried in step.state.items()}
    rows |= {f"parameter {name}": Carried(*3 * [step.parameters[name]]) for name in batch.per_run}
    seen = observe(Tracer(graph), batch.task, x, previous, step.t - 1, watched)
    for name, how in watched.items():
        record = graph.input(name)
        rows[name] = Carried(graph.lift(FOLDS[how]), record, _folded(how, record, seen[name]))

    before = [lane for row in rows.values() for lane in row.before.lanes]
    samples = [lane for point in step.sample for lane in point.lanes]
    varying = graph.depending_on(before + samples)
    after = _vectorisable(graph, [n for row in rows.values() for n in row.after.lanes], varying)
    varying = graph.depending_on(before + samples)
    needed = graph.needed_for(after, set(range(len(graph.nodes))) - varying)
    operands = {*after, *(arg for node in needed for arg in graph.nodes[node].args)}
    shared = sorted(n for n in operands - varying if graph.nodes[n].op != "constant")

    known = {node: f"shared{column}" for column, node in enumerate(shared)}
    cell = f"runs[base + {{}} * {LANES} + lane]".format
    draw = f"noise[(step * {2 * DRAWS} + {{}}) * streams + stream + lane]".format
    code = partial(_PRINTER.name, graph, known=known)
    body = [
        *(f"{code(node)} = {cell(row)}" for row, node in enumerate(before)),
        *(f"{code(node)} = {draw(row)}" for row, node in enumerate(samples) if node in needed),
        *_PRINTER.lines(graph, after, known),
        *(f"{cell(row)} = {code(node)}" for row, node in enumerate(after) if node != before[row]),
    ]
    loads = [f"shared{i} = table[step * {len(shared)} + {i}]" for i in range(len(shared))]
    source = _LOOP.format(
        size=len(before) * LANES,
        lanes=LANES,
        shared=("\n" + 12 * " ").join(loads),
        body=("\n" + 16 * " ").join(body),
    )
    return Program(source, step, rows, shared)


def _folded(how: str, record: Traced, seen: Array) -> Array:
    """One instruction each: only a failed run sees NaN, and its other records are never read."""
    if how == "add":
        return record + seen
    return record.graph.apply(
        "where", seen < record if how == "minimum" else seen > record, seen, record
    )


def _vectorisable(graph: Graph, outputs: list[int], varying: set[int]) -> list[int]:
    """The outputs again, with sin and cos as polynomials. libm takes one run at a time."""
    xp = Tracer(graph)
    operations = {op: partial(graph.apply, op) for op in OPERATIONS}
    operations |= {"sin": partial(_wave, xp, 1), "cos": partial(_wave, xp, 0)}
    kept = {
        index: Traced(graph, (index,))
        for index, node in enumerate(graph.nodes)
        if index not in varying or not node.args
    }
    return [value.lanes[0] for value in graph.evaluate(outputs, kept, operations)]


def _wave(xp: Tracer, parity: int, angle: Array) -> Array:
    """The sine (parity 1) or cosine (0), with an error about that of rounding the angle."""
    half_turns = angle * (1 / math.pi)
    whole = xp.floor(half_turns + 0.5)
    rest = (half_turns - whole) * math.pi
    series: Array = 0.0
    for k in range(10, -1, -1):
        series = series * rest**2 + (-1) ** k / math.factorial(2 * k + parity)
    sign = 1 - 2 * (whole - 2 * xp.floor(whole * 0.5))
    return sign * series * rest if parity else sign * series
