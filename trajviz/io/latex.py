"""Users' text in LaTeX. It stays text, apart from what is valid maths between dollar signs."""

import re
import unicodedata
from functools import cache

_MATHS = re.compile(r"(\$[^\s$](?:[^$]*[^\s$])?\$(?!\d))")
_SCRIPTS = {"<super>": "^", "<sub>": "_"}
_SYMBOLS = {
    **{"−": "-", "·": r"\cdot", "×": r"\times", "±": r"\pm", "°": r"{}^\circ", "∞": r"\infty"},
    **{"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "→": r"\to", "…": r"\ldots"},
    **{"∇": r"\nabla", "∂": r"\partial", "√": r"\surd", "‖": r"\|", "µ": r"\mu", "ϵ": r"\epsilon"},
    **{"ε": r"\varepsilon", "φ": r"\varphi", "ϕ": r"\phi", "ς": r"\varsigma", "ℓ": r"\ell"},
}
_TEXT = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
}
_BUILT_IN = re.compile("[\0-\x7fÀ-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿČčĆćŁłŃńŐőŒœŘřŚśŠšŰűŹ-ž–—‘’“”]")
"""What pdfLaTeX sets without any package."""


def split(text: str) -> list[str]:
    """Plain text and maths in turn, beginning and ending with plain text."""
    parts = [""]
    for index, part in enumerate(_MATHS.split(text)):
        if index % 2 and _is_maths(part):
            parts += [part, ""]
        else:
            parts[-1] += part
    return parts


@cache
def _is_maths(text: str) -> bool:
    """matplotlib's parser knows no command that reads or writes a file, or defines another."""
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(text)
    except ValueError:
        return False
    return not re.search(r"(?<!\\)[#&]|\^\^", text)


def escaped(text: str, *, maths: bool = True) -> str:
    parts = split(text) if maths else [text]
    return "".join(
        _in_maths(part) if index % 2 else _in_text(part) for index, part in enumerate(parts)
    )


def _symbol(character: str) -> str | None:
    """The maths that sets a symbol, a Greek letter, or a raised or lowered character."""
    if script := _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0]):
        return f"{{}}{script}{{{_in_maths(unicodedata.normalize('NFKC', character))}}}"
    name = unicodedata.name(character, "").lower().replace("lamda", "lambda").split()[-1:]
    if character in "αβγδζηθικλμνξπρστυχψω":
        return f"\\{name[0]}"
    return f"\\{name[0].title()}" if character in "ΓΔΘΛΞΠΣΥΦΨΩ" else _SYMBOLS.get(character)


def _in_maths(text: str) -> str:
    def written(character: str) -> str:
        return _symbol(character) or rf"\mbox{{{_in_text(character)}}}"

    return "".join(c if c.isascii() else f"{{{written(c)}}}" for c in text)


def _in_text(text: str) -> str:
    def written(character: str) -> str:
        if _BUILT_IN.match(character):
            return _TEXT.get(character, character)
        if symbol := _symbol(character):
            return rf"\ensuremath{{{symbol}}}"
        # XeLaTeX and LuaLaTeX can set any character, and pdfLaTeX would stop at it.
        return rf"\ifx\Umathchar\undefined U+{ord(character):04X}\else {character}\fi{{}}"

    return "".join(map(written, unicodedata.normalize("NFC", text)))
