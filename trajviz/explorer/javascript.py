"""Rules and surfaces as JavaScript functions. Only operations and numbers reach this code."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Raw

from trajviz.engine.noise import Noise
from trajviz.engine.outcomes import COUNTED, WATCHED, BatchResult, folded, observe
from trajviz.engine.task import Task
from trajviz.engine.traced import Carried, trace
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces import Speed
from trajviz.surfaces.constraints import Box
from trajviz.tracing import INFIX, Array, Graph, Node, Printer, Traced, Tracer
from trajviz.tuning import one_start, space

PRELUDE = "const inf = Infinity, nan = NaN;"
RECORDS = WATCHED | COUNTED | {"length": "add", "total_gap": "add", "longest_step": "maximum"}
"""What the page watches of a run: enough to report it, and to tune by."""

_NUMBER = re.compile(r"(\(-\d[\d.e+-]*\)|(?<![\w.])\d+(?:\.\d+(?:e[+-]\d+)?|e[+-]\d+))")

_PRINTER = Printer(
    INFIX
    | {
        # Where JavaScript and NumPy differ: 1 ** NaN, the sign of a remainder, and NaN as a truth.
        "pow": "{0} == 1 || ({0} == -1 && Math.abs({1}) == inf) ? 1 : {0} ** {1}",
        "mod": "{0} % {1} + (Math.sign({0} % {1}) == -Math.sign({1}) ? {1} : 0)",
        "not": "{} == 0",
        "where": "{} != 0 ? {} : {}",
        "maximum": "Math.max({}, {})",
        "minimum": "Math.min({}, {})",
        "loop": "let [{carried}] = [{firsts}]; for (let i = 0; i < {limit} && {going} != 0; i++) "
        "{{ {body} [{carried}] = [{nexts}]; }}",
        "result": "{1}",
        "value": "surface.value({}, {})",
        "minimum_of": "{}.minimum",
        "gradient": "surface.gradient({}, {})",
        "resampled": "surface.resampled({}, {})",
        "hessian": "surface.hessian({}, {})",
        **{f"item{i}": f"{{}}[{i}]" for i in range(3)},
    },
    call="Math.{op}({args})",
    statement="const {name} = {value};",
)


def function(graph: Graph, arguments: Mapping[str, Any], result: Array | list[Array]) -> Raw:
    """An arrow function. A list of values, as an argument or as the result, is one flat array."""

    def lanes(values: Iterable[Array]) -> list[int]:
        return [lane for value in values for lane in graph.lift(value).lanes]

    known: dict[int, str] = {}
    for name, given in arguments.items():
        if isinstance(given, list):
            known |= {lane: f"{name}[{i}]" for i, lane in enumerate(lanes(given))}
        else:
            known |= dict.fromkeys(given.lanes, name)
    outputs = lanes(result if isinstance(result, list) else [result])
    names = ", ".join(_PRINTER.name(graph, output, known) for output in outputs)
    returned = f"return [{names}];" if isinstance(result, list) else f"return {names};"
    body = " ".join([*_PRINTER.lines(graph, outputs, known), returned])
    # Counted from zero, so that like functions of different graphs have like text.
    short: dict[str, str] = {}
    body = re.sub(r"\bv\d+\b", lambda name: short.setdefault(name[0], f"v{len(short)}"), body)
    return Raw(f"\n({', '.join(arguments)}) => {{ {body} }}")


class _AnySurface:
    """Records calls in place of a formula, so that a rule is printed once for all surfaces."""

    speed = Speed.TRACED

    def __init__(self, slopes: str = "gradient") -> None:
        self._slopes = slopes

    def on(self, rows: str) -> "_AnySurface":
        return _AnySurface(rows)

    def value(self, point: Traced, xp: Tracer) -> Array:
        return point.graph.apply("value", point[0], point[1])

    def gradient(self, point: Traced, xp: Tracer) -> Array:
        return xp.point(*self._call(self._slopes, point, 2))

    def value_and_slopes(self, point: Traced, xp: Tracer) -> list[Traced]:
        return [self.value(point, xp), *self._call("gradient", point, 2)]

    def hessian(self, point: Traced, xp: Tracer) -> list[Traced]:
        return self._call("hessian", point, 3)

    def _call(self, name: str, point: Traced, results: int) -> list[Traced]:
        graph = point.graph
        call = graph.add(Node(name, point.lanes))
        return [Traced(graph, (graph.add(Node(f"item{i}", (call,))),)) for i in range(results)]


def rule(task: Task, optimizer: Stepper, noise_kind: str) -> dict[str, Any]:
    """`init` and `step`, on rows that hold the point, the `state`, and the cost so far."""
    graph = Graph()
    sigma = graph.input("sigma")
    callee: Any = _AnySurface()
    lowest = graph.apply("minimum_of", graph.input("surface"))
    surface = replace(task.surface, function=callee, minimum=lowest)
    noisy = replace(task, surface=surface, noise=Noise(sigma, noise_kind))  # type: ignore[arg-type]
    step = trace(noisy, optimizer, graph, rows=("gradient", "resampled"))
    spent = graph.input("spent")
    row = [*step.rows, Carried(graph.lift(0.0), spent, spent + step.cost)]
    parameters = list(step.parameters.values())
    arguments = {
        "surface": graph.input("surface"),
        "parameters": parameters,
        "row": [value.before for value in row],
        "t": step.t,
        "sigma": sigma,
        "sample": step.sample,
    }
    opening = {"parameters": parameters, "start": [step.x.before]}
    return {
        "state": [(name, len(value.before.lanes)) for name, value in step.state.items()],
        "costly": optimizer.cost != 1,
        "counted": optimizer.cost is None,
        "random": optimizer.random,
        "init": function(graph, opening, [value.first for value in row]),
        "step": function(graph, arguments, [value.after for value in row]),
    }


def surface(task: Task) -> dict[str, Raw]:
    """The formula and its derivatives, where a run may start, and how it is judged.

    With data, the formula is that of one row.
    """
    graph = Graph()
    xp, formula = Tracer(graph), task.surface.function
    point, previous = graph.input("x", "y"), graph.input("px", "py")
    t, spent, counted, slope = map(graph.input, ("t", "so_far", "counted", "slope"))
    at = {"x": point[0], "y": point[1]}
    cells = (
        [] if formula.table is None else [graph.input(f"c{i}") for i in range(len(formula.table))]
    )
    formula, in_row = (formula.on(cells), {**at, "cells": cells}) if cells else (formula, at)
    callee: Any = _AnySurface()
    task = replace(task, surface=replace(task.surface, function=callee))
    records = {name: graph.input(name) for name in RECORDS}
    seen = observe(xp, task, point, previous, t, RECORDS, spent)
    after = [folded(xp, how, records[name], *seen[name]) for name, how in RECORDS.items()]
    result = BatchResult(task, previous, point, records, xp)
    arrival = xp.where(counted, result.evaluations(None), result.reached_at)
    alone, among = (one_start.summarised(result, arrival, among_starts=b) for b in (False, True))
    run = {
        "surface": graph.input("surface"),
        "records": list(records.values()),
        "point": [point],
        "previous": [previous],
    }
    functions = {
        "value": (in_row, formula.value(point, xp)),
        "gradient": (in_row, [formula.gradient(point, xp)]),
        "hessian": (in_row, list(formula.hessian(point, xp))),
        "intoDomain": (at, [Box(task.surface.domain).project(xp, point)]),
        "intoConstraint": (at, [task.oracle(xp).project(point)]),
        "watch": (run | {"t": t, "spent": spent}, after),
        "ending": (run, [result.outcome, xp.minimum(result.failed_at, result.reached_at)]),
        "trial": (run | {"counted": counted}, [*alone.values(), among["steps"]]),
        "rateLimits": ({"slope": slope}, space.rate_limits(xp, task, slope)),
    }
    return {name: function(graph, *printed) for name, printed in functions.items()}


def shared(codes: Sequence[Raw]) -> tuple[list[Raw], list[list[Any]]]:
    """Code that differs only in its numbers is written once, as a function of those.

    For each code there is then the position of its function, and the arguments.
    """
    parts = [_NUMBER.split(bytes(code).decode()) for code in codes]
    alike = defaultdict(list)
    for index, own in enumerate(parts):
        alike[tuple(own[::2])].append(index)
    makers: list[Raw] = []
    calls = {}
    for members in alike.values():
        first = parts[members[0]]
        varying = [k for k in range(len(first)) if any(parts[m][k] != first[k] for m in members)]
        columns = {k: tuple(parts[m][k] for m in members) for k in varying}
        names = {column: f"k{n}" for n, column in enumerate(dict.fromkeys(columns.values()))}
        body = "".join(names[columns[k]] if k in columns else text for k, text in enumerate(first))
        for place, member in enumerate(members):
            calls[member] = [len(makers), *(Raw(column[place]) for column in names)]
        makers.append(Raw(f"({', '.join(names.values())}) => ({body})"))
    return makers, [calls[index] for index in range(len(codes))]


def number(value: float) -> Raw:
    """A number that may be infinite, which JSON cannot say."""
    return Raw(repr(float(value)))


def packed(values: Array, kind: str) -> str:
    """An array's bytes as text."""
    return base64.b64encode(np.array(values, kind).tobytes()).decode()
