"""A figure as PGF, whose text LaTeX sets in the paper's own font. Writing it needs no LaTeX."""

import re
import tempfile
from pathlib import Path
from typing import Any

from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_pgf import RendererPgf
from matplotlib.figure import Figure

from trajviz.config.recipes import PGF_MARK
from trajviz.io import files, latex
from trajviz.plotting import typography


class _Renderer(RendererPgf):
    """matplotlib's own runs LaTeX to measure text, and passes commands in a label on to it."""

    fh: Any

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return tuple(size * self.dpi for size in typography.extent(s, prop, ismath))

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        size, (width, *_) = prop.get_size_in_points(), typography.extent(s, prop, ismath)
        parts = re.split(r"((?<!\\)\$.*?(?<!\\)\$)", s) if ismath else [s]
        text = "".join(
            latex.escaped(part)
            if i % 2
            else latex.escaped(part.replace("\\$", "$") if ismath else part, maths=False)
            for i, part in enumerate(parts)
        )
        face = r"\itshape" * (prop.get_style() == "italic") + r"\bfseries" * (
            prop.get_weight() == "bold"
        )
        face += r"\sffamily" if "sans-serif" in prop.get_family() else r"\rmfamily"
        # The paper's font has other widths, so the text keeps its alignment in a box of ours.
        side = {"left": "l", "right": "r"}.get(
            mtext.get_horizontalalignment() if mtext and not angle else "c" if mtext else "left",
            "c",
        )
        colour = ",".join(f"{channel:.3f}" for channel in gc.get_rgb()[:3])
        self.fh.write(
            rf"\pgftext[x={x / self.dpi:f}in,y={y / self.dpi:f}in,left,base,rotate={angle:f}]"
            rf"{{\color[rgb]{{{colour}}}{face}\fontsize{{{size:.2f}}}{{{size:.2f}}}\selectfont"
            rf"\makebox[{width:f}in][{side}]{{{text}}}}}%"
            "\n"
        )


def write(figure: Figure, path: files.PathLike, recipe: str) -> None:
    """Fills are pixels, and go into files such as NAME-img0.png beside it."""
    width, height = figure.get_size_inches()
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, re.sub(r"[^\w.-]", "-", Path(path).stem) + ".pgf")
        with draft.open("w", encoding="utf-8") as file:
            file.write("% Needs \\usepackage{pgf}. From another folder, use the import package.\n")
            file.writelines(f"{PGF_MARK}{line}\n" for line in recipe.split("\n")[:-1])
            file.write(
                "\\begingroup\\makeatletter\\begin{pgfpicture}%\n"
                f"\\pgfpathrectangle{{\\pgfpointorigin}}{{\\pgfqpoint{{{width:f}in}}{{{height:f}in}}}}%\n"
                "\\pgfusepath{use as bounding box, clip}%\n"
            )
            renderer: Any = MixedModeRenderer(
                figure, width, height, figure.dpi, _Renderer(figure, file)
            )
            figure.draw(renderer)
            file.write("\\end{pgfpicture}\\endgroup%\n")
        for image in Path(scratch).glob("*.png"):
            files.write(Path(path).with_name(image.name), image.read_bytes())
        files.write(path, draft.read_bytes())
