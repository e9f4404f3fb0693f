"""A matplotlib figure that keeps its style and its recipe, and saves reproducibly."""

import io
import logging
import os
from types import MethodType
from typing import Any, Self, cast

from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.figure import Figure
from matplotlib.text import Text

from trajviz.config.recipes import METADATA_KEYS
from trajviz.io import files
from trajviz.plotting import windows
from trajviz.plotting.style import Style

# The Computer Modern files that matplotlib ships have odd dates, which each PDF would warn of.
logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)

_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class RecipeFigure(Figure):
    """Use it as any `Figure`. `savefig` embeds the recipe, and never leaves half a file."""

    def __init__(self, style: Style, recipe: str = "", report: Any = None) -> None:
        super().__init__(figsize=(style.width, 1), dpi=style.dpi, facecolor=style.theme.paper)
        FigureCanvasAgg(self)
        self.style = style
        self.recipe = recipe
        """The experiment file that rebuilds this figure."""
        self.report = report
        """The numbers behind it."""
        self.designed: tuple[float, float] | None = None
        """The size that it was laid out for."""
        self._shrunk = 1.0

    def set_size_inches(self, *size: Any, **options: Any) -> None:
        """In a smaller figure than was laid out, the type shrinks too, so that nothing overlaps."""
        super().set_size_inches(*size, **options)
        if designed := getattr(self, "designed", None):
            shrunk = min(1.0, *(self.get_size_inches() / designed))
            for text in self.findobj(Text) if abs(shrunk - self._shrunk) > 0.01 else ():
                text.set_fontsize(float(text.get_fontsize()) * shrunk / self._shrunk)
            self._shrunk = shrunk if abs(shrunk - self._shrunk) > 0.01 else self._shrunk

    def draw(self, renderer: RendererBase) -> None:
        if isinstance(renderer, MixedModeRenderer):
            _copy_images(cast(MethodType, renderer.draw_image).__self__)
        with self.style.applied():
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        named = isinstance(fname, str | os.PathLike)
        kind = options.pop("format", None) or (named and files.suffix_of(fname)) or "png"
        if kind == "pgf" and named:
            from trajviz.plotting import pgf

            with self.style.applied():
                pgf.write(self, fname, self.recipe)
            return
        if kind in METADATA_KEYS:
            ours = _UNDATED.get(kind, {}) | {METADATA_KEYS[kind]: self.recipe}
            options["metadata"] = ours | options.get("metadata", {})
        if kind in ("pdf", "svg") and self.style.theme.lit:
            # Smooth shading is large, and no sharper.
            options.setdefault("dpi", self.style.dpi / 2)
        if kind == "png":
            options.setdefault("pil_kwargs", {"compress_level": 2})
        buffer = io.BytesIO()
        with self.style.applied():
            super().savefig(buffer if named else fname, format=kind, **options)
        if named:
            files.write(fname, buffer.getvalue())

    def offered(self) -> Self:
        windows.offer(self)
        return self

    def show(self, warn: bool = True) -> None:
        """Open it in a window, or display it in a notebook."""
        windows.show(self)

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, bytes], dict[str, Any]]:
        windows.withdraw(self)  # Or the notebook would show it again at the end of the cell.
        png, size = self._repr_png_()
        return {"image/png": png}, {"image/png": size}

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=240)
        return buffer.getvalue(), {"width": round(120 * self.get_figwidth())}


def _copy_images(vector: Any) -> None:
    """A PDF holds each fill until the end, and each is a view that keeps a whole page of pixels."""
    draw = type(vector).draw_image
    vector.draw_image = MethodType(
        lambda own, gc, x, y, image, *rest: draw(own, gc, x, y, image.copy(), *rest), vector
    )
