"""From a formula as people type or paste it to a list of plain tokens."""

import difflib
import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from trajviz.errors import InputError

MAX_LENGTH = 2000

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
_LOOKALIKES = str.maketrans(
    dict.fromkeys("−–—‐‑", "-")
    | dict.fromkeys("×·⋅∗∙", "*")
    | dict.fromkeys("÷∕⁄", "/")
    | dict.fromkeys("∣│", "|")
)
_COORDINATES = {
    "x and y": {"x": "x", "y": "y"},
    "x1 and x2": {"x1": "x", "x2": "y", "x_1": "x", "x_2": "y", "x_{1}": "x", "x_{2}": "y"},
    "x[0] and x[1]": {"x[0]": "x", "x[1]": "y"},
}
_SYMBOLS = {"**": "^", "\\cdot": "*", "\\times": "*", "√": "sqrt", "π": "pi"}
_LEFT_HAND_SIDE = re.compile(r"[\s$]*(?![xy]\s*=)[^\W\d]\w*\s*(\([\w\s,{}]*\))?\s*:?=")
_TOKEN = re.compile(
    r"""(?P<skip>\s+ | \$ | \\left | \\right | \\[,;!\ ] | \.(?=[*/^])
            | (?:np|numpy|math|torch|jnp|sympy|sp)\.(?=[a-z]))
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?)
      | (?P<symbol>\*\* | \\cdot | \\times | [-+*/^(){}\[\]|,√π])
      | \\?(?P<word>x\[[0-9]+\] | x_\{[0-9]\} | [a-z][a-z0-9_]*)""",
    re.VERBOSE,
)


class Token(NamedTuple):
    text: str
    column: int
    spaced: bool = False
    """Whether white space comes before it."""

    @property
    def is_number(self) -> bool:
        return self.text[:1].isdigit() or self.text[:1] == "."


def tokenise(formula: str, names: Collection[str]) -> list[Token]:
    """Tokens, with coordinates spelled x and y, and closed by an empty one."""
    if len(formula) > MAX_LENGTH:
        raise InputError(f"formula: it is over the limit of {MAX_LENGTH} characters")
    text, columns = _plain(formula)
    prefix = _LEFT_HAND_SIDE.match(text)
    position = prefix.end() if prefix else 0
    tokens: list[Token] = []
    while position < len(text):
        match, column = _TOKEN.match(text, position), columns[position]
        if not match:
            raise InputError(f"formula, column {column}: {_complaint(text[position])}")
        spaced = text[position - 1 : position].isspace()
        if match["word"]:
            words = _split(match["word"], names, column)
            tokens += [Token(word, column, spaced and not i) for i, word in enumerate(words)]
        elif not match["skip"]:
            tokens.append(Token(_SYMBOLS.get(match[0], match[0]), column, spaced))
        position = match.end()
    return [*_with_x_and_y(tokens), Token("", len(formula) + 1)]


def _plain(formula: str) -> tuple[str, list[int]]:
    """Lower-case text without typographic variants, and each character's original column."""
    text, columns = "", []
    # Superscripts go first: normalising alone would turn x² into x2.
    for match in re.finditer(f"([{_SUPERSCRIPTS}]+)|.", formula, re.DOTALL):
        if unicodedata.category(match[0][0]) != "Cf":
            piece = unicodedata.normalize("NFKC", match[0]).translate(_LOOKALIKES).lower()
            if match[1] or (len(piece) > 1 and "/" in piece):
                piece = f"{'^' if match[1] else ''}({piece})"
            text += piece
            columns += [match.start() + 1] * len(piece)
    return text, columns


def _complaint(character: str) -> str:
    if character == "=":
        return "this is an equation; give a function of x and y"
    described = "" if character.isascii() else f" ({unicodedata.name(character, 'unnamed')})"
    return f"unexpected character {character!r}{described}"


def _split(word: str, names: Collection[str], column: int) -> list[str]:
    """The known names that make up a word, as in xy or xsin."""
    known = [*names, *(spelling for style in _COORDINATES.values() for spelling in style)]
    pattern = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    parts = re.findall(pattern, word)
    if "".join(parts) != word:
        close = difflib.get_close_matches(word, known, n=1, cutoff=0.7)
        hint = f"did you mean {close[0]!r}?" if close else "the variables are x and y, or x1 and x2"
        raise InputError(f"formula, column {column}: unknown name {word[:40]!r}; {hint}")
    return parts


def _with_x_and_y(tokens: list[Token]) -> list[Token]:
    used = [name for name, style in _COORDINATES.items() if any(t.text in style for t in tokens)]
    if len(used) > 1:
        raise InputError(
            f"formula: it mixes the coordinates {used[0]} with {used[1]}; write a square as x^2"
        )
    style = _COORDINATES[used[0]] if used else {}
    return [token._replace(text=style.get(token.text, token.text)) for token in tokens]
