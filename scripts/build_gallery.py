"""Rebuild the gallery's pictures, and its page, from its experiment files."""

import shlex
import tomllib
from pathlib import Path

from trajviz import api
from trajviz.analyses.saved import opened
from trajviz.config import COMMANDS

GALLERY = Path(__file__).parents[1] / "gallery"
FIRST = ("beale", "animation", "basins", "compare")
OPENING = """\
# Gallery

Each picture comes from the experiment file beside it: `trajviz render gallery/NAME.toml`.
`python scripts/build_gallery.py` rebuilds them all, and this page. The field's best-known pictures
are redrawn under [classics](classics/README.md).
"""
CLASSICS = """\
# Classics

Well-known pictures, redrawn from their published descriptions. Each is one experiment file, and a
test checks the behaviour that it is known for. The starts and rates are ours, except those from
Dive into Deep Learning, whose printed end points we reproduce.
"""
CLOSING = """\
## training

Real networks on Fashion-MNIST. These need the data and about half an hour, so the script leaves
them alone; [the training page](../docs/training.md) has their commands.

![Training curves](training/curves.png)

![A network's path on its principal plane](training/landscape.png)
"""


def command_line(path):
    """The command that says the same as the file, where there is one."""
    table = tomllib.loads(path.read_text())
    kind = COMMANDS[table.pop("command", "plot")]
    if not kind.in_cli or path.parent != GALLERY:
        return f"trajviz render {path.relative_to(GALLERY.parent).as_posix()}"
    words, fields = ["trajviz", kind.command], kind.fields()
    for name in (name for name in table if name in fields):
        value, about = table[name], fields[name].metadata
        flag = about.get("flag") or f"--{name.replace('_', '-')}"
        values = value if isinstance(value, list) else [value]
        if about.get("argument"):
            words += values
        elif isinstance(value, bool):
            words.append(flag if value else f"--no-{flag[2:]}")
        elif about.get("repeated") and not isinstance(values[0], int | float):
            items = (item if isinstance(item, str) else ",".join(map(str, item)) for item in values)
            words += [word for item in items for word in (flag, item)]
        else:
            words += [flag, ",".join(map(str, values))]
    return shlex.join(words)


def build(path, folder):
    """Draw one experiment into `folder`, and return its section of the page."""
    experiment = opened(path)
    picture = path.with_suffix(".png" if "png" in experiment.formats else ".gif").name
    api.build(experiment.replace(dpi=min(experiment.dpi, 200))).save(Path(folder, picture))
    about = path.read_text().splitlines()[0].removeprefix("# ")
    return f"## {path.stem}\n\n{about}\n\n    {command_line(path)}\n\n![{path.stem}]({picture})\n"


if __name__ == "__main__":
    order = {name: place - len(FIRST) for place, name in enumerate(FIRST)}
    paths = sorted(GALLERY.glob("*.toml"), key=lambda path: (order.get(path.stem, 0), path))
    sections = [build(path, GALLERY) for path in paths]
    (GALLERY / "README.md").write_text("\n".join([OPENING, *sections, CLOSING]))
    classics = [build(path, path.parent) for path in sorted(GALLERY.glob("classics/*.toml"))]
    (GALLERY / "classics/README.md").write_text("\n".join([CLASSICS, *classics]))
