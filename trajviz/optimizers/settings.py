"""Reading and writing settings as text: `lr=0.1,betas=(0.9,0.99),label="a, b"`."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from trajviz.errors import InputError
from trajviz.optimizers.loading import source_of

_SETTING = re.compile(
    r"""\s*([\w-]+)\s*=\s*("[^"]*"|'[^']*'|.*?)\s*(?:,(?=\s*[\w-]+\s*=)|,?\s*\Z)""", re.DOTALL
)


def parse_settings(text: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    position = 0
    while text[position:].strip():
        match = _SETTING.match(text, position)
        if not match:
            raise InputError(f"cannot read {text[position:]!r}; write KEY=VALUE, as in lr=0.1")
        key, value = match.groups()
        if key.lower() in map(str.lower, settings):
            raise InputError(f"{key} is given twice in {text!r}")
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        if key.lower() in ("label", "schedule", "color", "colour", "marker"):
            settings[key.lower()] = value[1:-1] if quoted else value
        else:
            settings[key] = value[1:-1] if quoted else _literal(value)
        position = match.end()
    return settings


def _literal(text: str) -> Any:
    """A number, a boolean or a bracketed tuple; anything else stays text."""
    if text.title() in ("True", "False", "None"):
        return {"True": True, "False": False, "None": None}[text.title()]
    try:
        if re.fullmatch(r"[(\[][-+\d.,e\s]*[)\]]|[-+]?[1-9]\d{0,15}|0", text):
            return ast.literal_eval(text)
        return float(text)
    except (ValueError, SyntaxError):
        return text


def joined(settings: Mapping[str, Any], separator: str = ",") -> str:
    return separator.join(f"{key}={written(value)}" for key, value in settings.items())


def number_text(value: float) -> str:
    return f"{value:.12g}".replace("e-0", "e-")


def written(value: Any) -> str:
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, type):
        value = source_of(value)
    if isinstance(value, str) and not re.fullmatch(r"[a-z][\w+().-]*", value):
        return f"'{value}'" if '"' in value else f'"{value}"'
    return str(value)
