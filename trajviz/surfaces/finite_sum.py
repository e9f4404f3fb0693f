"""The mean of a loss over the rows of a table."""

import copy
import hashlib
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from trajviz.errors import Caution
from trajviz.io.tables import short
from trajviz.surfaces.formula import Parsed
from trajviz.surfaces.function import Expression, Function, Speed
from trajviz.tracing import NUMPY, Array, Namespace, Subgraph, Traced

_FEW_ROWS = 32  # So few are written out in a trace.
_MANY_ROWS = 5000
_HOPELESS = 1e5  # At this condition number, even the best momentum needs thousands of steps.
_WIDTH = 16
_POINTS_AT_ONCE = 2048


class FiniteSum(Function):
    def __init__(self, loss: Parsed, table: Array) -> None:
        self.loss, self.table = Expression(loss), table
        self.formula, self.variables, rows = loss.text, loss.variables, table.shape[1]
        self.constants = self.loss.constants
        self.remark = f"the mean over {rows:,} row{'s' * (rows > 1)}"
        self.speed = Speed((rows <= _FEW_ROWS) + (rows <= _MANY_ROWS))
        self._blocks = self._padded(np.arange(rows)[:, None])

    @property
    def identity(self) -> str:
        return super().identity + hashlib.sha256(self.table.tobytes()).hexdigest()

    def on(self, rows: Array) -> Function:
        """`rows` has shape (size, streams), and point i takes stream i modulo their number.

        In a trace it is instead one row's cells.
        """
        if isinstance(rows, list):
            return Expression(self.loss.parsed, rows)
        batch = copy.copy(self)
        batch._blocks = self._padded(rows)
        return batch

    def warn_if_unscaled(self, minimum: Array) -> None:
        """Columns in their own units can make a valley so narrow that every method stalls."""
        xx, xy, yy = np.nan_to_num(self.hessian(minimum))
        low, high = np.linalg.eigvalsh([[xx, xy], [xy, yy]])
        if 1e-14 * high < low < high / _HOPELESS:
            name, cells = self.loss.parsed.columns[0], self.table[0]
            message = (
                f"the loss has a condition number of {short(high / low, '.0e')}, so most "
                "optimizers will crawl; it usually helps to centre and scale the inputs, as in "
                f"({name} - {short(cells.mean())})/{short(cells.std(), '.2g')}"
            )
            warnings.warn(message.replace("- -", "+ "), Caution, stacklevel=2)

    def _padded(self, rows: Array) -> tuple[Array, int]:
        """Shape (streams, blocks, columns + 1, _WIDTH), with 1 or 0 last for row or padding."""
        size, streams = rows.shape
        blocks = -(-size // _WIDTH)
        cells = np.zeros((len(self.table) + 1, blocks * _WIDTH, streams))
        cells[:-1, :size], cells[-1, :size] = self.table[:, rows], 1
        return cells.reshape(-1, blocks, _WIDTH, streams).transpose(3, 1, 0, 2).copy(), size

    def derivatives(
        self, orders: tuple[int, ...], xp: Namespace, x: Array, y: Array
    ) -> Sequence[Array]:
        if xp is not NUMPY:
            each = (self.loss.printed(orders)(xp, x, y, *row) for row in self.table.T)
            return [sum(terms[1:], terms[0]) / len(terms) for terms in zip(*each, strict=True)]
        (blocks, size), kernel = self._blocks, _kernel(self.loss, orders)
        points, count = np.column_stack([np.ravel(x), np.ravel(y)]), sum(orders) + len(orders)
        means = np.empty((count, len(points)))
        stride = max(1, _POINTS_AT_ONCE // len(blocks)) * len(blocks)
        for first in range(0, len(points), stride):
            part = points[first : first + stride]
            sums = np.zeros((len(part), count, _WIDTH))
            kernel(
                part.ctypes.data, blocks.ctypes.data, sums.ctypes.data, len(part), *blocks.shape[:2]
            )
            means[:, first : first + stride] = np.einsum("pkw->kp", sums) / size
        return list(means.reshape(count, *np.shape(x)))


@lru_cache(maxsize=32)
def _kernel(loss: Expression, orders: tuple[int, ...]) -> Callable[..., None]:
    """It adds the derivatives of a vector of rows at a time to each point's sums."""
    from trajviz.tracing import elementary, llvm

    (graph, outputs), vector = loss.differentiated(orders), llvm.Vector("double", _WIDTH)
    outputs = elementary.expanded(graph, outputs, {})
    totals, real = graph.input(*(f"sum{k}" for k in range(len(outputs)))), graph.input("real")
    added = graph.apply("where", real, Traced(graph, tuple(outputs)), 0.0) + totals
    inputs = [*graph.input(*loss.inputs).lanes, *real.lanes]
    part = Subgraph(graph, added.lanes, {*inputs, *totals.lanes})
    height = len(inputs) - 2
    outer = [
        *llvm.index("%point", "%i", 2, 0),
        "%point.at = getelementptr double, ptr %points, i64 %point.index",
    ]
    outer += [
        *llvm.index("%own", "%i", len(outputs) * _WIDTH, 0),
        "%own = getelementptr double, ptr %sums, i64 %own.index",
    ]
    outer += ["%stream = urem i64 %i, %streams"]
    inner = [
        *llvm.index("%block", "%stream", "%blocks", "%j"),
        *llvm.index("%cells", "%block.index", height * _WIDTH, 0),
    ]
    inner += ["%cells = getelementptr double, ptr %table, i64 %cells.index"]
    for node, name in zip(part.sources, part.arguments, strict=True):
        if node in totals.lanes:
            inner += vector.load(f"%{name}", "%own", totals.lanes.index(node) * _WIDTH)
        elif node in inputs[:2]:
            outer += vector.broadcast(f"%{name}", "%point.at", inputs.index(node))
        else:
            inner += vector.load(f"%{name}", "%cells", (inputs.index(node) - 2) * _WIDTH)
    lines, results = vector.arithmetic(part)
    for k, result in enumerate(results):
        lines += vector.store(result, "%own", k * _WIDTH, f"%to{k}")
    body = llvm.loop("i", 0, "%count", 1, outer + llvm.loop("j", 0, "%blocks", 1, inner + lines))
    return llvm.compiled(
        llvm.module(["points", "table", "sums"], ["count", "streams", "blocks"], body)
    )
