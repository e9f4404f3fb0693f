"""From a formula's text to its value, gradient and Hessian; and the catalogue."""

from trajviz.surfaces.rectangle import Rectangle
from trajviz.surfaces.surface import Function, Point, Surface

__all__ = ["Function", "Point", "Rectangle", "Surface"]
