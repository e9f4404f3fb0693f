"""Turning a paper's sentences into tests on runs, from one start or from many."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trajviz.studies.comparison import Z
from trajviz.tracing import Array


class Finish(NamedTuple):
    """How an optimizer's runs ended, with one entry per start."""

    reached_at: Array
    gap: Array

    @property
    def success(self) -> float:
        return float(np.isfinite(self.reached_at).mean())

    def ahead_of(self, other: "Finish") -> Array:
        """Where it reached the minimum sooner or, if neither did, ended at least 1% lower."""
        neither = np.isinf(self.reached_at) & np.isinf(other.reached_at)
        return np.where(neither, self.gap < 0.99 * other.gap, self.reached_at < other.reached_at)

    def beats(self, other: "Finish") -> bool:
        """From one start, whether it is ahead; from many, whether a sign test says so at 95%."""
        wins, losses = int(self.ahead_of(other).sum()), int(other.ahead_of(self).sum())
        return wins - losses > (Z * math.sqrt(wins + losses) if len(self.gap) > 1 else 0)


Field = Mapping[str, Finish]


def faster(field: Field, claimed: Sequence[str], rivals: Sequence[str]) -> bool:
    return all(field[name].beats(field[rival]) for name in claimed for rival in rivals)


def reach(field: Field, claimed: Sequence[str], rivals: Sequence[str]) -> bool:
    """Whether the claimed ones reach the minimum from most starts, and no rival does."""
    succeeding = {name for name, finish in field.items() if finish.success > 0.5}
    return succeeding >= set(claimed) and not succeeding & set(rivals)
