"""Run the manual's examples, and keep the pictures that its pages show of them."""

import contextlib
import re
import shlex
import tempfile
from pathlib import Path

from PIL import Image

from trajviz.cli import main

DOCS = Path(__file__).parents[1] / "docs"
EXAMPLE = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
WIDTH = 1400


def run_examples(page):
    """In order, in the current folder. One that begins with a file's name is saved under it."""
    scope = {}
    for language, code in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if named := re.match(r"# (\S+\.(py|toml))\n", code):
            Path(named[1]).write_text(code)
        elif language == "python":
            exec(compile(code, page, "exec"), scope)
        else:
            for line in code.splitlines():
                assert main(shlex.split(line)[1:]) == 0, line


def pictures_of(page):
    """The PNG files that its examples write, each with the place of the copy that it shows."""
    names = re.findall(r"\]\(pictures/(.+?)\.webp\)", page.read_text(encoding="utf-8"))
    return {f"{name}.png": DOCS / "pictures" / f"{name}.webp" for name in names}


if __name__ == "__main__":
    for page in filter(pictures_of, sorted(DOCS.glob("*.md"))):
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            run_examples(page)
            for name, place in pictures_of(page).items():
                picture = Image.open(name).convert("RGB")
                picture.thumbnail((WIDTH, 2 * WIDTH), Image.Resampling.LANCZOS)
                picture.save(place, quality=92)
