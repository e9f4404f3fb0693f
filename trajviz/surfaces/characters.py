"""Typographic characters as the plain ones that mean the same. Any other is left to be refused."""

import re
import unicodedata
from itertools import groupby

from trajviz.errors import InputError

_PLAIN = {
    **dict.fromkeys("−–—‐‑", "-"),
    **dict.fromkeys("×·⋅∗∙", "*"),
    **dict.fromkeys("÷∕⁄", "/"),
    **dict.fromkeys("∣│", "|"),
    **dict.fromkeys("\u200b\u2060\ufeff", ""),
    **dict.fromkeys("\u2061\u2062", " "),  # The invisible signs for a function's use and a product.
    **{"≤": "<=", "≥": ">=", "≠": "!=", "µ": "μ", "ϕ": "φ", "ϑ": "θ", "ϵ": "ε", "ℓ": "l"},
}
_SAME_MEANING = ("<font>", "<wide>", "<noBreak>")


def _kind(character: str) -> str:
    """The Unicode tag that says how a character differs from its plain form."""
    return "" if character in "ªº™℠" else unicodedata.decomposition(character).partition(" ")[0]


def plain(formula: str) -> tuple[str, list[int]]:
    """The text, and each of its characters' column in the formula."""
    text, columns = "", list[int]()
    for kind, run in groupby(enumerate(formula, 1), lambda pair: _kind(pair[1])):
        places, characters = zip(*run, strict=True)
        pieces = [_PLAIN.get(c) if c in _PLAIN else _piece(kind, c) for c in characters]
        if kind in ("<super>", "<sub>", "<fraction>"):
            text, piece = _joined(kind, text, "".join(map(str, pieces)), places[0])
            columns = columns[: len(text)]
            pieces, places = [piece], places[:1]
        for part, place in zip(map(str, pieces), places, strict=True):
            text, columns = text + part, columns + [place] * len(part)
    return text, columns


def _piece(kind: str, character: str) -> str:
    if kind not in (*_SAME_MEANING, "<super>", "<sub>", "<fraction>"):
        return character
    return "".join(_PLAIN.get(c, c) for c in unicodedata.normalize("NFKC", character))


def _joined(kind: str, before: str, run: str, column: int) -> tuple[str, str]:
    """The text before a run of raised, lowered or fraction characters, and what the run says."""
    if kind == "<sub>" and run.isalnum():
        return before, f"_{{{run}}}"
    if kind == "<super>" and not re.search(r"[^\W\d]\d", run):
        return before, f"^({run})"
    whole = re.search(r"[\w.]*(?<=[\d.]) ?$", before)
    if kind == "<fraction>" and re.fullmatch(r"\d+/\d{1,2}", run):
        if not whole:
            return before, f"({run})"
        if whole[0].strip().isdigit() and not before[: whole.start()].rstrip().endswith(("^", "*")):
            return before[: whole.start()], f"({whole[0].strip()} + {run})"
    raise InputError(f"formula, column {column}: ambiguous; write this part with ^, / and brackets")
