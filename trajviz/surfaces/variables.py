"""Deciding which names in a formula are its two variables, and which words are products."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from trajviz.errors import InputError, hint
from trajviz.surfaces.tokens import GREEK, Formula, Token

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ADVICE = {
    **dict.fromkeys(["sum", "prod", "int"], "write out its terms"),
    **dict.fromkeys(["if", "else", "begin"], "write where(x < 0, a, b)"),
    "norm": "write hypot(x, y)",
    "i": "a formula must be real; to use it as a variable, begin with f(i, j) =",
}


def shown(name: str) -> str:
    """A variable as it is printed: theta1 is θ₁."""
    stem = name.rstrip("0123456789")
    return GREEK.get(stem, stem) + name[len(stem) :].translate(_SUBSCRIPTS)


def resolved(
    formula: Formula, reserved: Collection[str], given: Collection[str]
) -> tuple[list[Token], tuple[str, str]]:
    """The tokens with products such as xy taken apart, and the variables in their order.

    `reserved` are the language's own names, and `given` the constants and columns.
    """
    words = [token for token in formula.tokens if token.is_name]
    declared = [token.text for token in formula.declared]
    declared = declared if len(declared) == 2 else [n for n in declared if n not in given]
    if len(declared) > 2 or len({*declared}) < len(declared):
        raise InputError(f"formula: a surface has two variables, not {', '.join(declared)}")
    known = {*reserved, *given, *declared}
    if len(declared) != 2 or not any(set(_parts(t.text, known)) & {*declared} for t in words):
        declared, known = [], {*reserved, *given, "x", "y", "x1", "x2"}
        known |= _adopted(formula.tokens, known, reserved)
    tokens = []
    for token in formula.tokens:
        parts = _parts(token.text, known) if token.is_name else [token.text]
        if not parts or (token.typed.startswith("\\") and len(parts) > 1):
            raise _unknown(
                token, known, f"the variables are {' and '.join(declared)}" * bool(declared)
            )
        tokens += [
            token._replace(text=p, spaced=token.spaced and not i) for i, p in enumerate(parts)
        ]
    free = [t for t in tokens if t.is_name and t.text not in reserved and t.text not in given]
    _check_case([t for t in words if t.text not in (*reserved, "x", "y", "x1", "x2")])
    unused = {*given} - {token.text for token in tokens}
    for token in free if not declared else ():
        if len(token.text) > 2 and (near := hint(token.text, unused, 0.75)):
            raise InputError(f"formula, column {token.column}: unknown name {token.typed!r}{near}")
    first, second = declared or _ordered(free, known, lone=bool(given))
    return tokens, (first, second)


def _parts(word: str, known: Collection[str]) -> list[str]:
    """The known names that make up a word, as in xy or xsin, or none."""
    if word in known:
        return [word]
    parts = re.findall("|".join(map(re.escape, sorted(known, key=len, reverse=True))), word)
    return parts if "".join(parts) == word else []


def _adopted(tokens: Sequence[Token], known: set[str], reserved: Collection[str]) -> set[str]:
    """New names. One that is only ever followed by a bracket is a function that we lack."""
    alone = [a for a, b in pairwise(tokens) if a.is_name and b.text not in ("(", "[")]
    new: set[str] = set()
    for token in sorted(alone, key=lambda token: len(token.text)):
        word, names = token.text, known | new
        command = token.typed.startswith("\\") and word.rstrip("0123456789") not in GREEK
        if _parts(word, names) or command or word in _ADVICE:
            continue
        product = re.fullmatch("[a-z]{2}", token.typed.lower()) and {*word} & (names - {*reserved})
        new |= {*word} - names if product and word not in GREEK else {word}
    return new


def _ordered(free: Sequence[Token], known: Collection[str], *, lone: bool) -> list[str]:
    """x before y, numbered names by their number, and others as they first appear."""
    names = [*dict.fromkeys(token.text for token in free)]
    stems = {name.rstrip("0123456789") for name in names}
    if (stems <= {"x", "y"} and len({name.isalpha() for name in names}) > 1) or {*names} == {
        "x2",
        "y2",
    }:
        raise InputError(
            f"formula: it mixes the coordinates {', '.join(names)}; write a square as x^2"
        )
    if len(names) > 2:
        other = next(name for name in names[::-1] if name not in ("x", "y"))
        raise InputError(
            f"formula: a surface has two variables, but this has {', '.join(names[:6])}; fix a "
            f"constant with --set {other}=1, or take columns from --data"
            f"{hint(other, {*known} - {*names})}"
        )
    for pair in ["x", "y"], ["x1", "x2"]:
        if {*names} <= {*pair}:
            return pair
    if len(names) == 2:
        return sorted(names, key=lambda name: (len(name), name)) if len(stems) == 1 else names
    if len(names[0]) > 1 and not lone:
        raise _unknown(
            free[0], {*known} - {*names}, "for a product, write the * or begin with f(a, b) ="
        )
    return [names[0], "y"]


def _check_case(words: Sequence[Token]) -> None:
    letters: dict[str, str] = {}
    for token in words:
        if len(token.typed) == 1 and letters.setdefault(token.text, token.typed) != token.typed:
            raise InputError(
                f"formula, column {token.column}: {letters[token.text]} and {token.typed} "
                "differ only in case; rename one"
            )


def _unknown(token: Token, known: Collection[str], otherwise: str) -> InputError:
    advice = _ADVICE.get(token.typed.lstrip("\\").partition("_")[0].lower(), "")
    near = "" if advice or len(token.text) < 3 else hint(token.text, known, 0.7)
    advice = near or "; " + (advice or otherwise or "it is no function that formulas have")
    return InputError(f"formula, column {token.column}: unknown name {token.typed[:40]!r}{advice}")
