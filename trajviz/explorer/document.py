"""The files of `web/` and a model, joined into one HTML document."""

import re
from importlib.resources import files
from typing import Any

import msgspec

from trajviz.explorer.javascript import PRELUDE

_WEB = files(__package__) / "web"
_IMPORT = re.compile(r'^import [^;]* from "\./([\w.]+)";\n', re.MULTILINE)


def render(model: dict[str, Any]) -> str:
    # Only "</" and "<!" can end a script early. Printed code has neither, so they are in strings.
    literal = re.sub(r"<(?=[/!])", r"\\u003c", msgspec.json.encode(model).decode())
    parts = {
        "style": f"<style>\n{_read('page.css')}</style>",
        "model": f"<script>\n{PRELUDE}\nconst model = {literal};\n</script>",
        "script": f'<script type="module">\n{_bundle("main.js", set())}</script>',
    }
    return re.sub(r"<!-- (\w+) -->", lambda slot: parts[slot[1]], _read("page.html"))


def _read(name: str) -> str:
    return (_WEB / name).read_text("utf-8")


def _bundle(name: str, seen: set[str]) -> str:
    """A module with each import replaced by its text, once. All modules then share one scope."""
    if name in seen:
        return ""
    seen.add(name)
    return _IMPORT.sub(lambda statement: _bundle(statement[1], seen), _read(name))
