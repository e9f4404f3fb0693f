"""Recording arithmetic as a graph, in the order in which it was written."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, NoReturn

import numpy as np

from trajviz.tracing.namespace import OPERATIONS, Array, Body, Namespace

CONDITIONS = {"lt", "le", "eq", "ne", "and", "or", "not"}

LOOPING = ("carried", "loop", "result")
"""A loop's values as a round finds them, the `Loop` itself, and each value after it."""


class Node(NamedTuple):
    op: str
    """A key of `OPERATIONS`, one of `LOOPING`, "input" or "constant"."""
    args: tuple[int, ...] = ()
    text: str = ""
    """An input's name, or the `repr` of a constant."""


class Loop(NamedTuple):
    """Its `body` runs until the first of its values is zero, at most `limit` times."""

    limit: int
    carried: Sequence[int]
    firsts: Sequence[int]
    nexts: Sequence[int]
    body: Sequence[int]


class Graph:
    """Nodes in order of evaluation. Equal nodes are stored once, so shared work is done once."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._indices: dict[Node, int] = {}

    def __copy__(self) -> "Graph":
        other = Graph()
        other.nodes, other._indices = [*self.nodes], {**self._indices}
        return other

    def add(self, node: Node) -> int:
        if node not in self._indices:
            self._indices[node] = len(self.nodes)
            self.nodes.append(node)
        return self._indices[node]

    def input(self, *names: str) -> "Traced":
        """A new input: one name for a number, two for a point."""
        return Traced(self, tuple(self.add(Node("input", text=name)) for name in names))

    def lift(self, value: Array) -> "Traced":
        """`value` as part of this graph: a plain number becomes a constant."""
        if isinstance(value, Traced):
            return value
        if np.ndim(value):
            raise TypeError("a NumPy array cannot be traced; build values from x with xp")
        return Traced(self, (self.add(Node("constant", text=repr(float(value)))),))

    def apply(self, op: str, *operands: Array) -> Array:
        """Record `op`, coordinate by coordinate. On plain numbers it is computed at once."""
        if not any(isinstance(operand, Traced) for operand in operands):
            with np.errstate(all="ignore"):
                return OPERATIONS[op](*map(np.float64, operands))
        lanes = [self.lift(operand).lanes for operand in operands]
        if op == "add" and all(self.nodes[lane[0]].op in CONDITIONS for lane in lanes):
            raise TypeError("NumPy adds two conditions as `or`; use | or xp.where")
        width = max(map(len, lanes))
        columns = zip(*(lane * (width // len(lane)) for lane in lanes), strict=True)
        return Traced(self, tuple(self.add(Node(op, args)) for args in columns))

    def needed_for(self, outputs: Iterable[int], known: Iterable[int] = ()) -> list[int]:
        """The nodes to compute, in order, to get `outputs` when the `known` ones are at hand."""
        needed, skipped = set(outputs), set(known)
        for index in range(max(needed, default=-1), -1, -1):
            if index in needed and index not in skipped:
                needed.update(self.nodes[index].args)
        return sorted(needed - skipped)

    def within_loops(self) -> set[int]:
        """The nodes that a loop computes anew in each round."""
        inner: set[int] = set()
        for index, (op, args, _) in enumerate(self.nodes):
            if op == "carried" or (op not in LOOPING and inner.intersection(args)):
                inner.add(index)
        return inner

    def statements(self, outputs: Iterable[int], known: Iterable[int] = ()) -> list[int]:
        """What is `needed_for` the outputs, with each loop standing for its body."""
        inner = self.within_loops()
        return [index for index in self.needed_for(outputs, known) if index not in inner]

    def loop(self, index: int) -> Loop:
        limit, *values = self.nodes[index].args
        carried, firsts, nexts = values[0::3], values[1::3], values[2::3]
        outer = set(range(index)) - self.within_loops()
        body = self.needed_for(nexts, {*outer, *carried})
        return Loop(int(float(self.nodes[limit].text)), carried, firsts, nexts, body)

    def depending_on(self, sources: Iterable[int]) -> set[int]:
        """The `sources` and every node that they influence."""
        influenced = set(sources)
        for index, node in enumerate(self.nodes):
            if influenced.intersection(node.args):
                influenced.add(index)
        return influenced

    def evaluate(
        self,
        outputs: Iterable[int],
        known: Mapping[int, Array],
        operations: Mapping[str, Callable[..., Array]] = OPERATIONS,
    ) -> list[Array]:
        """The values of `outputs`, given those of the inputs that they need."""
        outputs, values = list(outputs), dict(known)
        for index in self.needed_for(outputs, known):
            op, args, text = self.nodes[index]
            if op == "constant":
                values[index] = np.float64(text)
            else:
                values[index] = operations[op](*(values[arg] for arg in args))
        return [values[index] for index in outputs]


def _operator(op: str, *, swapped: bool = False) -> Callable[..., Any]:
    def method(self: "Arithmetic", *others: Array) -> Array:
        return self.apply(op, *((*others, self) if swapped else (self, *others)))

    return method


class Arithmetic:
    """A value whose Python operators all go through `apply`, by their names in `OPERATIONS`."""

    __array_ufunc__ = None  # Makes NumPy scalars defer to the reflected operators below.

    def apply(self, op: str, *operands: Array) -> Array:
        raise NotImplementedError

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", swapped=True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", swapped=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", swapped=True)
    __le__, __ge__ = _operator("le"), _operator("le", swapped=True)
    __eq__, __ne__ = _operator("eq"), _operator("ne")
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __neg__, __abs__, __invert__ = _operator("neg"), _operator("abs"), _operator("not")
    __rpow__ = _operator("pow", swapped=True)

    def __pow__(self, exponent: Array) -> Array:
        # NumPy squares by multiplying, and every target must round as NumPy does.
        if not isinstance(exponent, Arithmetic) and exponent == 2:
            return self * self
        return self.apply("pow", self, exponent)


KINDS = {1: "number", 2: "point", 4: "matrix"}
"""What a value is, by its lanes."""


class Traced(Arithmetic):
    """A value in a graph: one lane for a number, two for a point and four for a matrix."""

    def __init__(self, graph: Graph, lanes: tuple[int, ...]) -> None:
        self.graph = graph
        self.lanes = lanes

    def apply(self, op: str, *operands: Array) -> Array:
        return self.graph.apply(op, *operands)

    def __getitem__(self, coordinate: int) -> "Traced":
        if len(self.lanes) == 1 or not isinstance(coordinate, int):
            raise TypeError("only a point or a matrix has an index, as in x[0] or m[0][1]")
        half = len(self.lanes) // 2
        return Traced(self.graph, (self.lanes[:half], self.lanes[half:])[coordinate])

    def __matmul__(self, other: Array) -> NoReturn:
        raise TypeError("@ cannot be traced; use xp.dot, xp.matvec or xp.matmul")

    def __repr__(self) -> str:
        return f"<a {KINDS[len(self.lanes)]}>"

    def __bool__(self) -> NoReturn:
        raise TypeError("`if`, `min` and `max` cannot see values; use xp.where or xp.maximum")

    def __float__(self) -> NoReturn:
        raise TypeError("this value is not a Python float; use xp.sqrt, not math.sqrt")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("NumPy functions cannot be traced; use xp.norm, xp.where and the like")

    def _refuse_mutation(self, *_: Any) -> NoReturn:
        raise TypeError("values cannot be changed in place; write x = x - d, not x -= d")

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = __setitem__ = _refuse_mutation


class Tracer(Namespace):
    """The namespace that records into a graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def _elementwise(self, name: str) -> Callable[..., Array]:
        return partial(self.graph.apply, name)

    def point(self, first: Array, second: Array) -> Array:
        halves = self.graph.lift(first).lanes, self.graph.lift(second).lanes
        if len(halves[0]) != len(halves[1]) or len(halves[0]) > 2:
            raise TypeError("xp.point takes two numbers, or the two rows of a matrix")
        return Traced(self.graph, halves[0] + halves[1])

    def repeat(self, body: Body, values: Sequence[Array], limit: int) -> Sequence[Array]:
        graph = self.graph

        def fresh() -> int:
            return graph.add(Node("carried", text=str(len(graph.nodes))))

        firsts = list(map(graph.lift, [1.0, *values]))
        carried = [Traced(graph, tuple(fresh() for _ in first.lanes)) for first in firsts]
        args = [*graph.lift(limit).lanes]
        for own, first, following in zip(carried, firsts, self._round(body, carried), strict=True):
            if len(following.lanes) > len(own.lanes):
                kind = KINDS[len(following.lanes)]
                raise TypeError(f"a value of the loop becomes a {kind}, so it must start as one")
            args += chain(*zip(own.lanes, first.lanes, following.lanes, strict=True))
        loop = Traced(graph, (graph.add(Node("loop", tuple(args))),))
        return [graph.apply("result", loop, own) for own in carried[1:]]

    def zeros_like(self, x: Array) -> Array:
        return Traced(self.graph, self.graph.lift(0.0).lanes * len(self.graph.lift(x).lanes))
