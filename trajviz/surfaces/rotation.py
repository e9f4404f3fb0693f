"""A surface turned about its minimum, together with its start and its border."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trajviz.surfaces.function import Function
from trajviz.surfaces.rectangle import Rectangle, Turn, TurnedRectangle
from trajviz.surfaces.surface import Surface
from trajviz.tracing import NUMPY, Array, Namespace


class Rotated(Function):
    def __init__(self, function: Function, turn: Turn) -> None:
        self.function, self.turn = function, turn
        self.formula, self.variables = function.formula, function.variables
        self.speed, self.remark, self.table = function.speed, function.remark, function.table
        self.constants, self.has_formula = function.constants, function.has_formula

    @property
    def identity(self) -> str:
        return self.function.identity + repr(self.turn)

    def on(self, rows: Array) -> Function:
        return Rotated(self.function.on(rows), self.turn)

    def derivatives(
        self, orders: tuple[int, ...], xp: Namespace, x: Array, y: Array
    ) -> Sequence[Array]:
        values = iter(self.function.derivatives(orders, xp, *self.turn.back(x, y)))
        turned: list[Array] = []
        for order in orders:
            own = [next(values) for _ in range(order + 1)]
            if order == 2:
                (a, b), (c, d) = self.turn.vector(*own[:2]), self.turn.vector(*own[1:])
                own = [*self.turn.vector(a, c), self.turn.vector(b, d)[1]]
            turned += self.turn.vector(*own) if order == 1 else own
        return turned


def rotated(surface: Surface, degrees: float) -> Surface:
    """Anticlockwise, about the minimum that is nearest to the start or else the domain's centre."""
    goals = np.array(surface.minima or [surface.domain.centre])
    x, y = goals[NUMPY.norm((goals - surface.start).T).argmin()].tolist()
    turn = Turn(degrees, (x, y))
    return replace(
        surface,
        function=Rotated(surface.function, turn),
        domain=TurnedRectangle.of(surface.domain, turn),
        view=Rectangle(*TurnedRectangle.of(surface.view, turn)).widened(turn.point(*surface.start)),
        start=turn.point(*surface.start),
        minima=tuple(turn.point(*point) for point in surface.minima),
        variant=(*surface.variant, f"turned {degrees:g}°"),
    )
