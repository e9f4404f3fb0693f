"""A figure as PGF, whose text LaTeX sets in the paper's own font. Writing it needs no LaTeX."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_pgf import RendererPgf
from matplotlib.figure import Figure
from PIL import Image

from trajviz.config.recipes import PGF_MARK
from trajviz.io import files, latex
from trajviz.plotting import typography


class _Renderer(RendererPgf):
    """matplotlib's own runs LaTeX to measure text, and passes commands in a label on to it."""

    fh: Any

    def __init__(self, figure: Figure, text: io.StringIO, stem: str) -> None:
        super().__init__(figure, text)
        self.stem, self.images = stem, dict[str, io.BytesIO]()

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return tuple(size * self.dpi for size in typography.extent(s, prop, ismath))

    def option_scale_image(self) -> bool:
        return False

    def draw_image(self, gc: Any, x: float, y: float, im: Any, transform: Any = None) -> None:
        name, (height, width) = (
            f"{self.stem}-img{len(self.images)}.png",
            np.divide(im.shape[:2], self.dpi),
        )
        Image.fromarray(im[::-1]).save(self.images.setdefault(name, io.BytesIO()), "png")
        self.fh.write(
            rf"\pgftext[x={x / self.dpi:f}in,y={y / self.dpi:f}in,left,bottom]"
            rf"{{\includegraphics[width={width:f}in,height={height:f}in]{{{name}}}}}%"
            "\n"
        )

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
        box = rf"\makebox[{width:f}in][{side}]{{{text}}}"
        if len(s) > 12:  # A whole line in a wider font would run into its neighbour.
            narrowed = rf"\resizebox{{{width:f}in}}{{\height}}{{{text}}}"
            box = rf"\sbox0{{{text}}}\ifdim\wd0>{width:f}in{narrowed}\else{box}\fi"
        self.fh.write(
            rf"\pgftext[x={x / self.dpi:f}in,y={y / self.dpi:f}in,left,base,rotate={angle:f}]"
            rf"{{\color[rgb]{{{colour}}}{face}\fontsize{{{size:.2f}}}{{{size:.2f}}}\selectfont"
            f"{box}}}%\n"
        )


def write(figure: Figure, path: files.PathLike, recipe: str) -> None:
    """Fills are pixels, and go into files such as NAME-img0.png beside it."""
    (width, height), text = figure.get_size_inches(), io.StringIO()
    text.write("% Needs \\usepackage{pgf}. From another folder, use the import package.\n")
    text.writelines(f"{PGF_MARK}{line}\n" for line in recipe.split("\n")[:-1])
    text.write(
        "\\begingroup\\makeatletter\\begin{pgfpicture}%\n"
        f"\\pgfpathrectangle{{\\pgfpointorigin}}{{\\pgfqpoint{{{width:f}in}}{{{height:f}in}}}}%\n"
        "\\pgfusepath{use as bounding box, clip}%\n"
    )
    renderer = _Renderer(figure, text, re.sub(r"[^\w.-]", "-", Path(path).stem))
    mixed: Any = MixedModeRenderer(figure, width, height, figure.dpi, renderer)
    figure.draw(mixed)
    for name, image in renderer.images.items():
        files.write(Path(path).with_name(name), image.getvalue())
    files.write(path, text.getvalue() + "\\end{pgfpicture}\\endgroup%\n")
