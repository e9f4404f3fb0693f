"""From a formula as people type or paste it, in Python, MATLAB or LaTeX, to plain tokens."""

import re
import unicodedata
from typing import NamedTuple

from trajviz.errors import InputError, simplified
from trajviz.surfaces.characters import plain

MAX_LENGTH = 2000

GREEK = {
    unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda"): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_SPELT = str.maketrans({letter: name for name, letter in GREEK.items()})

_SYMBOLS = {
    **{"**": "^", "&&": "&", "√": "sqrt", "∛": "cbrt", r"\{": "{", r"\}": "}", r"\div": "/"},
    **dict.fromkeys([r"\cdot", r"\times"], "*"),
    **dict.fromkeys([r"\vert", r"\lvert", r"\rvert"], "|"),
    **dict.fromkeys([r"\dfrac", r"\tfrac", r"\frac"], "frac"),
    **{r"\le": "<=", r"\leq": "<=", r"\ge": ">=", r"\geq": ">=", r"\ne": "!=", r"\neq": "!="},
    **{r"\lfloor": "floor (", r"\rfloor": ")", r"\lceil": "ceil (", r"\rceil": ")"},
}
_LETTER = "a-zß-öø-ž"
_SUBSCRIPT = r"(?:_\{\s*[a-z0-9]+\s*\}|\[[0-9]+\])?"
_NAME = rf"(?:\\[a-z]+|[α-ω]|[{_LETTER}])[{_LETTER}0-9]*(?:_[a-z0-9]+)*{_SUBSCRIPT}"
_TOKEN = re.compile(
    rf"""(?P<skip>\s+ | \.(?=[*/^])
            | (?:np|numpy|math|torch|jnp|sympy|sp|f|jax\.nn|scipy\.special)\.(?=[a-z]))
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?)
      | (?P<symbol>\*\* | && | [<>=!]= | \\[{{}}] | \\[dt]?frac(?![a-z])
            | \\(?:cdot|times|div|[lr]?vert|[lgn]eq?|[lr]floor|[lr]ceil)(?![a-z])
            | [-+*/^(){{}}\[\]|,<>&~√∛])
      | (?P<word>\\(?:log|[a-z]+(?=[0-9])) | [π] | {_NAME})
      | (?P<base>_\{{?(?:[0-9]+(?=\}})|[0-9e])\}}?)""",
    re.VERBOSE | re.IGNORECASE,
)
_WITHOUT_MEANING = re.compile(
    r"""\$ | \\[,;:!\ \[\]()]
      | \\(?:left|right|[bB]igg?[lr]?|q?quad|(?:display|text)style)(?![a-zA-Z])""",
    re.VERBOSE,
)
_TYPEFACE = re.compile(r"\\(?:operatorname|math[a-z]{2,3}|text|boldsymbol)\s*\{\s*(\\?\w+)\s*\}")
_ARGUMENTS = r"(?P<names>[\w\s,;{}\\]*)"
_HEADS = [
    rf"(?:\w+\s*=\s*)?lambda\s{_ARGUMENTS}:",
    rf"(?:\w+\s*=\s*)?@\s*\({_ARGUMENTS}\)",
    rf"def\s+\w+\s*\({_ARGUMENTS}\)\s*:\s*return\b",
    rf"\({_ARGUMENTS}\)\s*[-=]>",
    rf"(?![xy]\s*=)\\?[^\W\d][\w{{}}]*\s*(?:\({_ARGUMENTS}\))?\s*:?=(?!=)",
]


class Token(NamedTuple):
    text: str
    """A name is in lower case, with Greek spelt out and no underscores: θ₁ is theta1."""
    column: int
    spaced: bool = False
    """Whether white space comes before it."""
    typed: str = ""

    @property
    def is_number(self) -> bool:
        return self.text[:1].isdigit() or self.text[:1] == "."

    @property
    def is_name(self) -> bool:
        return self.text[:1].isalpha()


class Formula(NamedTuple):
    tokens: list[Token]
    """Closed by an empty one."""
    declared: list[Token]
    """The names in a head such as `f(w, b) =`."""
    typeset: bool
    """Whether it comes from typeset mathematics, where functions need no brackets."""


def canonical(name: str) -> str:
    """One spelling for all ways to write a name."""
    return simplified(name.lower().translate(_SPELT).replace("\\var", ""))


def tokenise(formula: str) -> Formula:
    if len(formula) > MAX_LENGTH:
        raise InputError(f"formula: it is over the limit of {MAX_LENGTH} characters")
    text, columns = plain(formula)
    text = _body(text)
    heads = (re.match(rf"\s*{head}", text) for head in _HEADS)
    head = next(filter(None, heads), None)
    names = re.split(r"\s*[,;]\s*", head["names"].strip()) if head and head["names"] else []
    position, tokens = head.end() if head else 0, list[Token]()
    while position < len(text):
        match, column = _TOKEN.match(text, position), columns[position]
        if not match or (match["base"] and [t.text for t in tokens[-1:]] != ["log"]):
            raise InputError(f"formula, column {column}: {_complaint(text[position:])}")
        spaced = text[position - 1 : position].isspace()
        if match["base"]:
            tokens[-1] = tokens[-1]._replace(text="log" + match[0].strip("_{}e"))
        elif match["word"]:
            tokens += _word(match[0], column, spaced)
        elif not match["skip"]:
            parts = _SYMBOLS.get(match[0].lower(), match[0].lower()).split()
            tokens += [Token(part, column, spaced, match[0]) for part in parts]
        position = match.end()
    declared = [Token(canonical(name), 1, typed=name) for name in names]
    typeset = not {*formula}.isdisjoint("\\\u2061")
    return Formula([*tokens, Token("", len(formula) + 1)], declared, typeset)


def _word(typed: str, column: int, spaced: bool) -> list[Token]:
    """In Sqrt[2] the bracket is an argument, and only after a short name is it an index."""
    name, bracket, index = typed.partition("[")
    if bracket and len(name.lstrip("\\")) > 1 and canonical(name) not in (*GREEK, "params"):
        rest = (Token(text, column) for text in ("[", index[:-1], "]"))
        return [Token(canonical(name), column, spaced, name), *rest]
    return [Token(canonical(typed), column, spaced, typed)]


def _body(text: str) -> str:
    """Blanks take the place of what only sets the type or ends the sentence, so columns stay."""

    def blank(match: re.Match[str]) -> str:
        return " " * len(match[0])

    wrapped = re.fullmatch(
        r"([\s$]*\{)(\s*\\(?:display|text)style.*)(\}[\s$.,;]*)", text, re.DOTALL
    )
    text = " " * len(wrapped[1]) + wrapped[2] if wrapped else text
    text = _TYPEFACE.sub(lambda match: match[1].rjust(len(match[0])), text)
    return re.sub(r"(?<![.,;])[.,;]\s*$", blank, _WITHOUT_MEANING.sub(blank, text))


def _complaint(rest: str) -> str:
    if rest[0] == "=":
        return "this is an equation; give a function of two variables"
    if rest[0] == "!":
        return "factorials are not understood"
    if rest[0] in "_[":
        return "a subscript is one number or letter after a name, as in x_1"
    described = "" if rest[0].isascii() else f" ({unicodedata.name(rest[0], 'unnamed')})"
    return f"unexpected character {rest[0]!r}{described}"
