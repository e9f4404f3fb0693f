"""A recursive-descent parser from tokens to a graph. No text is ever evaluated as Python."""

import math
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from itertools import accumulate
from typing import NamedTuple

from trajviz.errors import Caution, InputError
from trajviz.optimizers.settings import written
from trajviz.surfaces import variables, vocabulary
from trajviz.surfaces.tokens import Token, tokenise
from trajviz.surfaces.vocabulary import (
    ALIASES,
    BINARY,
    COMPARISONS,
    CONSTANTS,
    ELEMENTARY,
    VARIADIC,
)
from trajviz.tracing import Array, Graph, Traced, Tracer

MAX_DEPTH = 30
MAX_EXPONENT = 1000

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LOGIC = {"and", "or", "not", "true", "eq", "ne"}
_RESERVED = {*ELEMENTARY, *ALIASES, *CONSTANTS, *_LOGIC, "frac", "where", "piecewise"}


class Term(NamedTuple):
    value: Array
    text: str
    """The term as understood, with every product and bracket written out."""

    @property
    def constant(self) -> bool:
        return not isinstance(self.value, Traced)


class Parsed(NamedTuple):
    graph: Graph
    """Its inputs are x, y and, for the columns in their order, c0, c1, ..."""
    output: Array
    text: str
    """The formula as understood, with each constant's value in its place."""
    variables: tuple[str, str] = ("x", "y")
    columns: tuple[str, ...] = ()
    constants: tuple[tuple[str, float], ...] = ()
    """The columns and constants that it uses."""


def parse(
    formula: str, constants: Mapping[str, float] | None = None, columns: Collection[str] = ()
) -> Parsed:
    """The names of constants and columns are `canonical`."""
    read, constants, graph = tokenise(formula), constants or {}, Graph()
    tokens, free = variables.resolved(read, _RESERVED, {*constants, *columns})
    words = [word for word in dict.fromkeys(token.text for token in tokens) if word not in free]
    fixed = tuple(word for word in words if word in constants)
    used = tuple(word for word in words if word in columns and word not in fixed)
    names = {name: Term(value, name) for name, value in CONSTANTS.items()}
    names |= {name: Term(graph.input(own), name) for name, own in zip(free, "xy", strict=True)}
    names |= {name: Term(graph.input(f"c{index}"), name) for index, name in enumerate(used)}
    for name in fixed:
        text = written(value := float(constants[name]))
        names[name] = Term(value, f"({text})" if value < 0 else text)
    term = _Parser(tokens, graph, names, read.typeset).whole()
    values = tuple((name, names[name].value) for name in fixed)
    return Parsed(graph, term.value, term.text, free, used, values)


class _Parser:
    def __init__(
        self, tokens: list[Token], graph: Graph, names: dict[str, Term], typeset: bool
    ) -> None:
        self.pending = tokens[::-1]
        self.graph, self.xp = graph, Tracer(graph)
        self.names, self.typeset = names, typeset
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
        if self.next.text in (*COMPARISONS, *_LOGIC, "&"):
            return self.error(
                f"{self.next.typed!r} belongs in a condition, as in where(x < 0, a, b)"
            )
        found = repr(self.next.text) if self.next.text else "end; a value is missing"
        return self.error(f"unexpected {found}")

    def expect(self, text: str, usage: str) -> None:
        if not self.take(text):
            raise self.error(f"expected {text!r}, as in {usage}")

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
        word = self.next.is_name and self.next.text not in _LOGIC
        return word or self.next.text in _CLOSERS

    def ambiguous(self, one: str, other: str, left: Term, right: Term) -> InputError:
        token = self.next
        parts = left.text[-30:], right.text[:30], self.power().text[:30]
        return self.error(f"ambiguous; write {one.format(*parts)} or {other.format(*parts)}", token)

    def deeper(self, part: Callable[[], Term]) -> Term:
        self.depth += 1
        if self.depth > MAX_DEPTH + 1:
            raise self.error(f"it is nested deeper than the limit of {MAX_DEPTH}")
        term = part()
        self.depth -= 1
        return term

    def signed(self) -> Term:
        sign = self.take("+", "-")
        term = self.deeper(self.signed if sign else self.power)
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
        if base.text == "e" and base.constant:
            return self.checked(self.graph.apply("exp", exponent.value), text)
        if exponent.constant and not base.constant:
            if abs(exponent.value) > MAX_EXPONENT:
                raise InputError(f"formula: an exponent is over the limit of {MAX_EXPONENT}")
            if exponent.value % 1 and exponent.value * 3 % 1 == 0:
                message = f"{text[-60:]} is undefined for a negative base; cbrt is the real root"
                warnings.warn(message, Caution, stacklevel=2)
        return self.checked(vocabulary.power(self.xp, base.value, exponent.value), text)

    def atom(self) -> Term:
        token = self.next
        if token.text in _CLOSERS:
            inner = self.enclosed()[0]
            return Term(inner.value, f"({inner.text})")
        if token.text == "|":
            return self.call("abs", self.enclosed(), token)
        if not (token.is_number or token.is_name) or token.text in _LOGIC:
            raise self.unexpected()
        self.pending.pop()
        if token.is_number:
            return self.checked(float(token.text), token.text)
        if token.text not in self.names:
            special = {"frac": self.fraction, "where": self.where, "piecewise": self.piecewise}
            return special.get(token.text, self.function)(token)
        if token.text == "x" and "".join(t.text for t in self.pending[-3:]) in (")1(", ")2("):
            raise self.error("ambiguous; write x1 and x2 for the coordinates, or x*2", token)
        return self.names[token.text]

    def fraction(self, token: Token) -> Term:
        def part() -> Term:
            if self.next.is_number and len(digits := self.next.text) > 1:  # LaTeX takes one digit.
                if not digits.isdigit():
                    raise self.error("write the parts of a fraction in braces", token)
                self.pending[-1:] = [
                    self.next._replace(text=text) for text in (digits[1:], digits[0])
                ]
            return self.atom() if self.next.text in _CLOSERS else self.deeper(self.atom)

        ratio = self.combine("div", part(), "/", part())
        return Term(ratio.value, f"({ratio.text})")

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
        name = ALIASES.get(token.text, token.text)
        exponent = None
        if self.take("^"):
            exponent = self.atom() if self.next.is_number or self.next.text in _CLOSERS else None
            if exponent is None or not exponent.constant or exponent.value < 0:
                raise self.error(f"ambiguous; write 1/{name}(x), or name the inverse", token)
        if self.next.text in _CLOSERS:
            square = name == "sqrt" and self.next.text == "["
            arguments = self.enclosed(several=True)
            if square and (token.typed.startswith("\\") or self.next.text == "{"):
                return self.root(arguments[0], self.deeper(self.atom), token)
        elif self.typeset or token.typed in "√∛":
            arguments = [self.bare_argument(name, token)]
        else:
            raise self.error(f"{name} needs brackets, as in {name}(x)", token)
        term = self.call(name, arguments, token)
        if exponent and self.next.text == "^":
            raise self.error(f"ambiguous; {name} has two exponents")
        return self.raised(term, exponent) if exponent else term

    def bare_argument(self, name: str, token: Token) -> Term:
        """As in cos 2πx, it is the product up to the next function. A root takes one factor."""
        root = name in ("sqrt", "cbrt")
        term = self.deeper(self.atom if root else self.power)
        while not root and self.next.text in (*self.names, "frac"):
            term = self.combine("mul", term, "*", self.deeper(self.power))
        following = self.pending[-2] if self.next.text == "*" else self.next
        function = following.text in (*ELEMENTARY, *ALIASES)
        goes_on = self.next.text in ("*", "/", "^") or self.factor_follows()
        if (goes_on and not function) or (
            root and self.typeset and len(term.text) > 1 and term.text.isdigit()
        ):
            raise self.error(f"ambiguous; put the argument of {name} in brackets", token)
        return term

    def root(self, degree: Term, radicand: Term, token: Token) -> Term:
        if not (degree.constant and degree.value >= 2 and degree.value % 1 == 0):
            raise self.error("a root's degree must be a whole number from 2 up", token)
        if degree.value in (2, 3):
            return self.call("sqrt" if degree.value == 2 else "cbrt", [radicand], token)
        exponent = Term(1 / degree.value, f"(1/{degree.value:.0f})")
        if degree.value % 2 == 0:
            term = self.raised(radicand, exponent)
        else:
            size = self.raised(self.call("abs", [radicand], token), exponent)
            term = self.combine("mul", self.call("sign", [radicand], token), "*", size)
        return Term(term.value, f"({term.text})")

    def call(self, name: str, arguments: list[Term], token: Token) -> Term:
        wanted = 2 if name in BINARY | VARIADIC else 1
        if len(arguments) < wanted or (len(arguments) > wanted and name not in VARIADIC):
            count = "two arguments" if wanted == 2 else "one argument"
            raise self.error(f"{name} takes {count}, not {len(arguments)}", token)
        text = f"{name}({', '.join(argument.text for argument in arguments)})"
        if name == "pow":
            return Term(self.raised(*arguments).value, text)
        return self.checked(ELEMENTARY[name](self.xp, *(a.value for a in arguments)), text)

    def where(self, token: Token) -> Term:
        usage = "where(x < 0, a, b)"
        self.expect("(", usage)
        parts = [self.condition()]
        for _ in range(2):
            self.expect(",", usage)
            parts.append(self.sum())
        self.expect(")", usage)
        value = vocabulary.where(self.xp, *(part.value for part in parts))
        return Term(value, f"where({', '.join(part.text for part in parts)})")

    def piecewise(self, _: Token) -> Term:
        """sympy's form. Where no condition holds, the formula has no value."""
        usage, pieces = "Piecewise((a, x < 0), (b, True))", list[tuple[Term, Term]]()
        self.expect("(", usage)
        while not pieces or self.take(","):
            self.expect("(", usage)
            piece = self.sum()
            self.expect(",", usage)
            pieces.append((piece, self.condition()))
            self.expect(")", usage)
        self.expect(")", usage)
        value: Array = math.nan
        for piece, condition in reversed(pieces):
            value = vocabulary.where(self.xp, condition.value, piece.value, value)
        return self.checked(
            value, f"Piecewise({', '.join(f'({a.text}, {c.text})' for a, c in pieces)})"
        )

    def condition(self) -> Term:
        term = self.conjunction()
        while self.take("|", "or"):
            other = self.conjunction()
            term = Term(self.xp.maximum(term.value, other.value), f"{term.text} or {other.text}")
        return term

    def conjunction(self) -> Term:
        term = self.comparison()
        while self.take("&", "and"):
            other = self.comparison()
            term = Term(term.value * other.value, f"{term.text} and {other.text}")
        return term

    def comparison(self) -> Term:
        if self.take("true"):
            return Term(1.0, "True")
        if self.take("~", "not"):
            term = self.deeper(self.comparison)
            return Term(1 - term.value, f"not {term.text}")
        if self.condition_follows():
            self.pending.pop()
            term = self.deeper(self.condition)
            self.expect(")", "(x < 0)")
            return Term(term.value, f"({term.text})")
        if (name := self.take("eq", "ne")) and self.next.text == "(":
            sides, signs = self.enclosed(several=True), ["==" if name == "eq" else "!="]
        else:
            sides, signs = [self.sum()], []
            while sign := self.take(*COMPARISONS):
                sides, signs = [*sides, self.sum()], [*signs, sign]
        if not signs or len(sides) != len(signs) + 1:
            raise self.error("a condition compares two values, as in x < 0")
        links = list(zip(signs, sides, sides[1:], strict=False))
        value = math.prod(vocabulary.compared(self.xp, s, a.value, b.value) for s, a, b in links)
        return Term(value, sides[0].text + "".join(f" {s} {b.text}" for s, _, b in links))

    def condition_follows(self) -> bool:
        """Whether the next bracket holds a condition, as in (x < 0) & ..., and not a value."""
        texts = [token.text for token in reversed(self.pending)]
        depths = accumulate((text in _CLOSERS) - (text in _CLOSERS.values()) for text in texts)
        for text, depth in zip(texts, depths, strict=True):
            if depth <= 0 or text in ("where", "piecewise"):
                return False
            if text in (*COMPARISONS, *_LOGIC):
                return texts[0] == "("
        return False
