"""From a formula, code or data to a value, gradient and Hessian; its minima; the catalogue."""

from trajviz.surfaces.function import Expression, Function, Speed
from trajviz.surfaces.rectangle import Rectangle
from trajviz.surfaces.surface import Lowest, Point, Surface

__all__ = ["Expression", "Function", "Lowest", "Point", "Rectangle", "Speed", "Surface"]
