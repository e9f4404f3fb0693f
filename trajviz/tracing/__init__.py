"""Arithmetic written once: run on NumPy, or recorded as a graph and printed for another target."""

from trajviz.tracing.graph import Arithmetic, Graph, Node, Traced, Tracer
from trajviz.tracing.namespace import NUMPY, OPERATIONS, Array, Batched, Namespace
from trajviz.tracing.printing import INFIX, Printer, python_function
from trajviz.tracing.subgraph import Subgraph

__all__ = [
    "INFIX",
    "NUMPY",
    "OPERATIONS",
    "Arithmetic",
    "Array",
    "Batched",
    "Graph",
    "Namespace",
    "Node",
    "Printer",
    "Subgraph",
    "Traced",
    "Tracer",
    "python_function",
]
