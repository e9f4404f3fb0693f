"""Arithmetic written once: run on NumPy, or recorded as a graph and printed for another target."""

from trajviz.tracing.graph import Graph, Node, Traced, Tracer
from trajviz.tracing.namespace import NUMPY, OPERATIONS, Array, Namespace
from trajviz.tracing.printing import INFIX, Printer, python_function

__all__ = [
    "INFIX",
    "NUMPY",
    "OPERATIONS",
    "Array",
    "Graph",
    "Namespace",
    "Node",
    "Printer",
    "Traced",
    "Tracer",
    "python_function",
]
