"""A recursive-descent parser from tokens to a graph. No text is ever evaluated as Python."""

import math
import re
import warnings
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from trajviz.errors import Caution, InputError
from trajviz.surfaces.tokens import Token, tokenise
from trajviz.tracing import Array, Graph, Traced, Tracer
from trajviz.tracing.namespace import FUNCTIONS

MAX_DEPTH = 30
MAX_EXPONENT = 1000

CONSTANTS = {"pi": math.pi, "e": math.e}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ALIASES = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"ln": "log", "fabs": "abs", "sgn": "sign", "maximum": "max", "minimum": "min"},
}
_COMPOSED: dict[str, Callable[..., Array]] = {
    "log10": lambda xp, a: xp.log(a) / math.log(10),
    "log2": lambda xp, a: xp.log(a) / math.log(2),
    "relu": lambda xp, a: xp.maximum(a, 0),
    "sigmoid": lambda xp, a: (1 + xp.tanh(a / 2)) / 2,
    "hypot": lambda xp, a, b: xp.sqrt(a * a + b * b),
    "mod": lambda xp, a, b: xp.graph.apply("mod", a, b),
    "max": lambda xp, *values: reduce(xp.maximum, values),
    "min": lambda xp, *values: reduce(xp.minimum, values),
}
FUNCTION_NAMES = sorted({*FUNCTIONS, *_COMPOSED, "pow"} - {"where", *_ALIASES})
_BINARY = {"atan2", "hypot", "mod", "pow"}
_VARIADIC = {"max", "min"}


class Term(NamedTuple):
    value: Array
    text: str
    """The term as understood, with every product and bracket written out."""

    @property
    def constant(self) -> bool:
        return not isinstance(self.value, Traced)


def parse(formula: str, graph: Graph, x: Array, y: Array) -> Term:
    """The formula as a value in `graph`, at the coordinates `x` and `y`."""
    tokens = tokenise(formula, [*FUNCTION_NAMES, *_ALIASES, *CONSTANTS, "frac"])
    return _Parser(tokens, graph, {"x": x, "y": y, **CONSTANTS}).whole()


class _Parser:
    def __init__(self, tokens: list[Token], graph: Graph, names: dict[str, Array]) -> None:
        self.pending = tokens[::-1]
        self.graph = graph
        self.names = names
        self.openers: list[str] = []
        self.depth = 0

    @property
    def next(self) -> Token:
        return self.pending[-1]

    def take(self, *texts: str) -> str:
        return self.pending.pop().text if self.next.text in texts else ""

    def error(self, message: str, token: Token | None = None) -> InputError:
        return InputError(f"formula, column {(token or self.next).column}: {message}")

    def unexpected(self) -> InputError:
        if self.next.text == ",":
            return self.error("unexpected ','; write decimals with a point, as in 0.5")
        found = repr(self.next.text) if self.next.text else "end; a value is missing"
        return self.error(f"unexpected {found}")

    def checked(self, value: Array, text: str) -> Term:
        if not isinstance(value, Traced) and not math.isfinite(value):
            raise InputError(f"formula: the constant {text[:60]} is not a finite real number")
        return Term(value, text)

    def combine(self, op: str, left: Term, sign: str, right: Term) -> Term:
        if op == "div" and right.constant and right.value == 0:
            raise InputError(f"formula: division by zero in {left.text[-30:]}/{right.text[:30]}")
        return self.checked(
            self.graph.apply(op, left.value, right.value), left.text + sign + right.text
        )

    def whole(self) -> Term:
        if not self.next.text:
            raise InputError("formula: it is empty; give a function of x and y, such as x^2 + y^2")
        term = self.sum()
        if self.next.text:
            raise self.unexpected()
        return term

    def sum(self) -> Term:
        term = self.product()
        while sign := self.take("+", "-"):
            term = self.combine("add" if sign == "+" else "sub", term, f" {sign} ", self.product())
        return term

    def product(self) -> Term:
        term = self.signed()
        while (sign := self.take("*", "/")) or self.factor_follows():
            factor = self.signed()
            if sign == "/" and self.factor_follows():
                raise self.ambiguous("{0}/({1}*{2})", "({0}/{1})*{2}", term, factor)
            term = self.combine("div" if sign == "/" else "mul", term, sign or "*", factor)
        return term

    def factor_follows(self) -> bool:
        """Whether the next token begins a product without a sign, as in 2x."""
        if self.next.is_number:
            raise self.error(f"an operator is missing before {self.next.text}")
        if self.next.text == "|":
            return self.openers[-1:] != ["|"]
        return self.next.text[:1].isalpha() or self.next.text in _CLOSERS

    def ambiguous(self, one: str, other: str, left: Term, right: Term) -> InputError:
        token = self.next
        parts = left.text[-30:], right.text[:30], self.power().text[:30]
        return self.error(f"ambiguous; write {one.format(*parts)} or {other.format(*parts)}", token)

    def signed(self) -> Term:
        self.depth += 1
        if self.depth > MAX_DEPTH + 1:
            raise self.error(f"it is nested deeper than the limit of {MAX_DEPTH}")
        sign = self.take("+", "-")
        term = self.signed() if sign else self.power()
        self.depth -= 1
        return Term(-term.value, f"-{term.text}") if sign == "-" else term

    def power(self) -> Term:
        base = self.atom()
        if not self.take("^"):
            return base
        exponent = self.signed()
        ends_clearly = exponent.text.endswith(")") or (exponent.constant and not base.constant)
        if not ends_clearly and not self.next.spaced and self.factor_follows():
            raise self.ambiguous("{0}^({1}*{2})", "({0}^{1})*{2}", base, exponent)
        return self.raised(base, exponent)

    def raised(self, base: Term, exponent: Term) -> Term:
        shown = re.sub(r"^\(([\w.]+)\)$", r"\1", exponent.text)
        if shown[0] == "-" or (shown[0] != "(" and "^" in shown):
            shown = f"({shown})"
        text = f"{base.text}^{shown}"
        if base.text == "e":
            return self.checked(self.graph.apply("exp", exponent.value), text)
        if exponent.constant and not base.constant:
            if abs(exponent.value) > MAX_EXPONENT:
                raise InputError(f"formula: an exponent is over the limit of {MAX_EXPONENT}")
            if exponent.value % 1 == 0:
                return Term(_integer_power(base.value, int(exponent.value)), text)
            if exponent.value * 3 % 1 == 0:
                message = f"{text[-60:]} is undefined for a negative base; cbrt is the real root"
                warnings.warn(message, Caution, stacklevel=2)
        return self.checked(self.graph.apply("pow", base.value, exponent.value), text)

    def atom(self) -> Term:
        token = self.next
        if token.text in _CLOSERS:
            inner = self.enclosed()[0]
            return Term(inner.value, f"({inner.text})")
        if token.text == "|":
            return self.call("abs", self.enclosed(), token)
        if not (token.is_number or token.text[:1].isalpha()):
            raise self.unexpected()
        self.pending.pop()
        if token.is_number:
            return self.checked(float(token.text), token.text)
        if token.text == "frac":
            ratio = self.combine("div", self.atom(), "/", self.atom())
            return Term(ratio.value, f"({ratio.text})")
        if token.text not in self.names:
            return self.function(token)
        if token.text == "x" and "".join(t.text for t in self.pending[-3:]) in (")1(", ")2("):
            raise self.error("ambiguous; write x1 and x2 for the coordinates, or x*2", token)
        return Term(self.names[token.text], token.text)

    def enclosed(self, *, several: bool = False) -> list[Term]:
        opener = self.pending.pop()
        self.openers.append(opener.text)
        terms = [self.sum()]
        while several and self.take(","):
            terms.append(self.sum())
        if not self.next.text:
            raise self.error(f"this {opener.text!r} is never closed", opener)
        if not self.take(_CLOSERS.get(self.openers.pop(), "|")):
            raise self.unexpected()
        return terms

    def function(self, token: Token) -> Term:
        name = _ALIASES.get(token.text, token.text)
        exponent = None
        if self.take("^"):
            exponent = self.atom() if self.next.is_number or self.next.text in _CLOSERS else None
            if exponent is None or not exponent.constant or exponent.value < 0:
                raise self.error(f"ambiguous; write 1/{name}(x), or name the inverse", token)
        if self.next.text not in _CLOSERS:
            raise self.error(f"{name} needs brackets, as in {name}(x)", token)
        term = self.call(name, self.enclosed(several=True), token)
        if exponent and self.next.text == "^":
            raise self.error(f"ambiguous; {name} has two exponents")
        return self.raised(term, exponent) if exponent else term

    def call(self, name: str, arguments: list[Term], token: Token) -> Term:
        wanted = 2 if name in _BINARY | _VARIADIC else 1
        if len(arguments) < wanted or (len(arguments) > wanted and name not in _VARIADIC):
            count = "two arguments" if wanted == 2 else "one argument"
            raise self.error(f"{name} takes {count}, not {len(arguments)}", token)
        text = f"{name}({', '.join(argument.text for argument in arguments)})"
        values = [argument.value for argument in arguments]
        if name == "pow":
            return Term(self.raised(*arguments).value, text)
        if name in _COMPOSED:
            return self.checked(_COMPOSED[name](Tracer(self.graph), *values), text)
        return self.checked(self.graph.apply(name, *values), text)


def _integer_power(base: Array, exponent: int) -> Array:
    """A power as products, which round alike on every target and are faster than `pow`."""
    if exponent < 0:
        return 1 / _integer_power(base, -exponent)
    if exponent < 2:
        return base if exponent else 1.0
    half = _integer_power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half
