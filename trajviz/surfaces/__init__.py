"""From a formula's text to its value, gradient and Hessian; its minima; and the catalogue."""

from trajviz.surfaces.function import Function
from trajviz.surfaces.rectangle import Rectangle
from trajviz.surfaces.surface import Lowest, Point, Surface

__all__ = ["Function", "Lowest", "Point", "Rectangle", "Surface"]
