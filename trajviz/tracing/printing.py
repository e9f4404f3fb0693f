"""Printing a graph as straight-line code. A target language is a table of templates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trajviz.tracing.graph import Graph

INFIX = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "pow": "{} ** {}",
    "mod": "{} % {}",
    "neg": "-{}",
    "lt": "{} < {}",
    "le": "{} <= {}",
    "eq": "{} == {}",
    "ne": "{} != {}",
    "and": "{} & {}",
    "or": "{} | {}",
    "not": "{} == 0",
}
"""The templates that most languages share."""


@dataclass(frozen=True)
class Printer:
    templates: Mapping[str, str]
    """How to write each operation. One that is missing is written as `call`."""
    call: str
    statement: str = "{name} = {value}"

    def name(self, graph: Graph, index: int, known: Mapping[int, str]) -> str:
        """How printed code refers to a node. The target must define `inf` and `nan`."""
        node = graph.nodes[index]
        if index in known:
            return known[index]
        if node.op == "constant":
            return f"({node.text})" if node.text.startswith("-") else node.text
        return node.text if node.op == "input" else f"v{index}"

    def lines(self, graph: Graph, outputs: Iterable[int], known: Mapping[int, str]) -> list[str]:
        """Statements that compute `outputs`. `known` gives the code for nodes already at hand."""
        return self._lines(graph, graph.statements(outputs, known), known)

    def _lines(self, graph: Graph, order: Iterable[int], known: Mapping[int, str]) -> list[str]:
        def listed(nodes: Iterable[int]) -> str:
            return ", ".join(self.name(graph, node, known) for node in nodes)

        lines = []
        for index in order:
            op, args, _ = graph.nodes[index]
            if op == "loop":
                limit, carried, firsts, nexts, body = graph.loop(index)
                parts = dict(carried=listed(carried), firsts=listed(firsts), nexts=listed(nexts))
                parts |= dict(
                    going=listed(carried[:1]), body=" ".join(self._lines(graph, body, known))
                )
                lines.append(self.templates[op].format(limit=limit, **parts))
            elif args:
                if op in self.templates:
                    value = self.templates[op].format(*(self.name(graph, a, known) for a in args))
                else:
                    value = self.call.format(op=op, args=listed(args))
                lines.append(self.statement.format(name=f"v{index}", value=value))
        return lines


def python_function(
    graph: Graph, inputs: Sequence[str], outputs: Sequence[int]
) -> Callable[..., tuple[Any, ...]]:
    """A function `(xp, *inputs) -> outputs` that runs the graph on any namespace."""
    # As a function, a power rounds alike on NumPy's scalars and on its arrays.
    printer = Printer(INFIX | {"pow": "xp.pow({}, {})"}, call="xp.{op}({args})")
    # A value is dropped after its last use, so that large grids reuse a few warm buffers.
    order = [index for index in graph.needed_for(outputs) if graph.nodes[index].args]
    last_use = {arg: index for index in order for arg in graph.nodes[index].args}
    body = []
    for index, line in zip(order, printer.lines(graph, outputs, {}), strict=True):
        spent = {arg for arg in graph.nodes[index].args if last_use[arg] == index}
        body += [line, *(f"del v{arg}" for arg in spent - set(outputs) if graph.nodes[arg].args)]
    body.append(f"return ({''.join(printer.name(graph, i, {}) + ', ' for i in outputs)})")
    scope: dict[str, Any] = {"inf": float("inf"), "nan": float("nan")}
    # Only operation names and float literals reach this source, never a user's text.
    exec("\n    ".join([f"def function(xp, {', '.join(inputs)}):", *body]), scope)
    return scope["function"]
