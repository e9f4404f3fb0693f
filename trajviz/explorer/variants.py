"""The problems that a page's sliders can choose.

Each is set up in Python like any other, since f* and the domain follow from a search.
"""

from contextlib import suppress
from itertools import product
from typing import NamedTuple

from trajviz.analyses import setup
from trajviz.config.explorer import Explore
from trajviz.engine.task import Task
from trajviz.errors import InputError
from trajviz.surfaces import sources

ROTATE = "rotate"
_FACTORS = ((0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10), (0.2, 0.5, 1, 2, 5), (0.5, 1, 2))
"""Of a constant's own value. With more constants there are fewer, so that the page stays small."""
_ANGLES = (0, 15, 30, 45, 60, 75, 90)


class Variant(NamedTuple):
    task: Task
    constants: dict[str, float]
    """As `--set` gives them."""
    angle: float


class Variants:
    def __init__(self, saved: Explore, opening: Task) -> None:
        constants = dict([*opening.surface.function.constants.items()][: len(_FACTORS)])
        factors = _FACTORS[len(constants) - 1]
        self.stops = {name: _about(value, factors) for name, value in constants.items()}
        """The values of each slider. The last turns the surface."""
        angles = sorted({*_ANGLES, saved.rotate or 0})
        self.opening = [*constants.values(), saved.rotate or 0]
        given = sources.spelt(saved.set)
        self.all: list[Variant | None] = []
        """In the order of `itertools.product`. None where the start or the formula is refused."""
        for values in product(*self.stops.values()):
            changed = {k: v for k, v in zip(constants, values, strict=True) if v != constants[k]}
            tasks = _tasks(saved.replace(set=given | changed or None, candidates=()), angles)
            for angle, task in zip(angles, tasks, strict=True):
                own = opening if [*values, angle] == self.opening else task
                self.all.append(Variant(own, given | changed, angle) if own else None)
        self.stops[ROTATE] = angles


def _about(value: float, factors: tuple[float, ...]) -> list[float]:
    others = (float(f"{(value * f if value else f - 1):.3g}") for f in factors if f != 1)
    return sorted({value, *others})


def _tasks(experiment: Explore, angles: list[float]) -> list[Task | None]:
    with suppress(InputError):
        return [*setup.make_tasks([experiment.surface or ""], experiment, angles, experiment.start)]
    # One angle may turn a given start into a hole, so each is tried alone.
    return [t for angle in angles for t in _tasks(experiment, [angle])] if angles[1:] else [None]
