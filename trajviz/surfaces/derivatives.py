"""Gradients of a graph: sympy differentiates each operation, and the chain rule joins them.

Differentiating a whole formula in sympy takes unbounded time on short input, and simplifies
holes such as x/x away. One operation at a time, the cost is linear and the formula stays as typed.
"""

import json
from collections.abc import Callable
from functools import cache

import numpy as np

from trajviz.cache import cached
from trajviz.surfaces.formula import parse
from trajviz.tracing import Array, Graph, Traced, Tracer, python_function
from trajviz.tracing.namespace import OPERATORS

_SMOOTH = "add sub mul div pow neg sqrt exp log sin cos tan asin acos atan atan2"
_HYPERBOLIC = "sinh cosh tanh asinh acosh atanh"
_BINARY = {"add", "sub", "mul", "div", "pow", "atan2"}

# sympy's answers here hold DiracDelta or complex roots. At a kink these agree with torch.
_KINKED = {
    "abs": ["sign(x)"],
    "sign": ["0"],
    "floor": ["0"],
    "ceil": ["0"],
    "cbrt": ["1/(3*cbrt(x)^2)"],
    "mod": ["1", "-floor(x/y)"],
    "maximum": ["(1 + sign(x - y))/2", "(1 - sign(x - y))/2"],
    "minimum": ["(1 - sign(x - y))/2", "(1 + sign(x - y))/2"],
}


def _differentiate(operations: list[str]) -> bytes:
    import sympy

    x, y = sympy.symbols("x y", real=True)
    table = {}
    for op in operations:
        operands = (x, y) if op in _BINARY else (x,)
        result = (OPERATORS.get(op) or getattr(sympy, "Pow" if op == "pow" else op))(*operands)
        # powsimp turns y*x^y/x into y*x^(y-1), which is defined at zero.
        table[op] = [str(sympy.powsimp(result.diff(operand))) for operand in operands]
    return json.dumps(table).encode()


@cache
def _partials() -> dict[str, list[str]]:
    """Each operation's derivatives in its operands x and y. Cached, as sympy is slow to import."""
    operations = f"{_SMOOTH} {_HYPERBOLIC}".split()
    return (
        json.loads(cached(f"partials 1 {operations}", lambda: _differentiate(operations))) | _KINKED
    )


@cache
def _slope(formula: str) -> Callable[..., tuple[Array, ...]]:
    graph, value, *_ = parse(formula)
    return python_function(graph, ["x", "y"], graph.lift(value).lanes)


def gradient(
    graph: Graph,
    output: Array,
    inputs: tuple[Traced, ...],
    choices: dict[int, list[Array]] | None = None,
) -> list[Array]:
    """The derivatives of `output` in each of `inputs`, accumulated in reverse.

    Each side of a `where` is differentiated apart, so that NaN on the unused side stays there.
    `choices` remembers those derivatives.
    """
    last, choices = graph.lift(output).lanes[0], {} if choices is None else choices
    adjoints: dict[int, Array] = {last: 1.0}
    varying = graph.depending_on(coordinate.lanes[0] for coordinate in inputs)

    def accumulate(index: int, share: Array) -> None:
        adjoints[index] = adjoints[index] + share if index in adjoints else share

    for index in reversed(graph.needed_for([last])):
        op, args, _ = graph.nodes[index]
        if not args or index not in adjoints:
            continue
        if op == "where":
            condition, *sides = (_operand(graph, arg) for arg in args)
            if index not in choices:
                pairs = zip(
                    *(gradient(graph, side, inputs, choices) for side in sides), strict=True
                )
                choices[index] = [graph.apply("where", condition, *pair) for pair in pairs]
            for coordinate, slope in zip(inputs, choices[index], strict=True):
                if varying.intersection(args[1:]):
                    accumulate(coordinate.lanes[0], _times(adjoints[index], slope))
            continue
        operands = [_operand(graph, arg) for arg in args]
        for arg, formula in zip(args, _partials()[op], strict=True):
            if arg in varying and formula != "0":
                with np.errstate(all="ignore"):
                    (slope,) = _slope(formula)(Tracer(graph), operands[0], operands[-1])
                accumulate(arg, _times(adjoints[index], slope))
    return [adjoints.get(coordinate.lanes[0], 0.0) for coordinate in inputs]


def _operand(graph: Graph, index: int) -> Array:
    node = graph.nodes[index]
    return np.float64(node.text) if node.op == "constant" else Traced(graph, (index,))


def _times(a: Array, b: Array) -> Array:
    for factor, other in ((a, b), (b, a)):
        if not isinstance(factor, Traced) and factor == 1:
            return other
    return a * b
