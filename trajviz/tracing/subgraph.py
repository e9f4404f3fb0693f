"""A part of a graph, cut out to run on its own."""

from collections.abc import Collection, Sequence

from trajviz.tracing.graph import CONDITIONS, Graph, Node

_ON_NUMBERS = {"and": "minimum", "or": "maximum"}


class Subgraph:
    """The arithmetic that leads from the `given` nodes to `outputs`.

    Its inputs and outputs are all real numbers. Targets disagree on arithmetic with booleans, so
    every conversion is spelt out: `number(condition)` and `value != 0`.
    """

    def __init__(self, whole: Graph, outputs: Sequence[int], given: Collection[int]) -> None:
        inner = whole.needed_for(outputs, given)
        used = {*outputs, *(arg for index in inner for arg in whole.nodes[index].args)}
        self.sources = sorted(used.intersection(given))
        """The nodes of the whole graph that the arguments stand for."""
        self.arguments = [f"a{position}" for position in range(len(self.sources))]
        self.graph = graph = Graph()
        copies = dict(zip(self.sources, graph.input(*self.arguments).lanes, strict=True))
        zero = graph.lift(0.0).lanes[0]

        def is_condition(index: int) -> bool:
            return graph.nodes[copies[index]].op in CONDITIONS

        def number(index: int) -> int:
            copy = copies[index]
            return graph.add(Node("number", (copy,))) if is_condition(index) else copy

        def condition(index: int) -> int:
            copy = copies[index]
            return copy if is_condition(index) else graph.add(Node("ne", (copy, zero)))

        for index in inner:
            op, args, text = whole.nodes[index]
            if op == "not" and is_condition(args[0]):
                node = Node(op, (condition(args[0]),))
            elif op == "not":
                node = Node("eq", (number(args[0]), zero))
            elif op == "where":
                node = Node(op, (condition(args[0]), *map(number, args[1:])))
            elif op in _ON_NUMBERS and all(map(is_condition, args)):
                node = Node(op, tuple(map(condition, args)))
            else:
                node = Node(_ON_NUMBERS.get(op, op), tuple(map(number, args)), text)
            copies[index] = graph.add(node)
        self.outputs = list(map(number, outputs))
