"""What a step may ask of a problem, whether that is a surface, a network or a trace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar, cast

from trajviz.errors import hint
from trajviz.optimizers.state import State, flattened, rebuilt
from trajviz.tracing import Array, Namespace

MAX_ROUNDS = 1000

Carried = TypeVar("Carried")
Gradient = Callable[[Array], Array]


@dataclass
class Evaluation:
    point: Array
    independent: bool
    gradient: Array = None
    value: Array = None


def _lacking(what: str) -> Callable[..., NoReturn]:
    def refuse(*_: Array) -> NoReturn:
        raise TypeError(f"it needs {what}")

    return refuse


@dataclass
class Source:
    """Where an oracle's answers come from."""

    gradient: Callable[[Array, bool], Array]
    """It is told whether its sample must be independent of the step's own."""
    value: Callable[[Array], Array] = field(default=_lacking("the loss"))
    normal: Callable[[int], Array] = field(default=_lacking("random numbers"))
    """It is told how many points the step has drawn before."""
    hessian: Callable[[Array], tuple[Array, Array, Array]] = field(
        default=_lacking("exact second derivatives, so it runs on surfaces only")
    )
    project: Callable[[Array, Array], Array] | None = None
    minimum: Array = 0.0


class Oracle:
    """Answers the questions of one step, and counts them. A rule knows it as `problem`."""

    def __init__(self, xp: Namespace, source: Source) -> None:
        self._xp, self._source, self._looping = xp, source, False
        self.minimum = source.minimum
        """f*. For a network it is 0."""
        self.evaluations: list[Evaluation] = []
        self.cost: Array = 0
        """In evaluations: the value, the gradient or both at one point. A Hessian counts as two."""
        self.draws = 0
        self.metric: Array = 1.0
        """The diagonal matrix in whose norm the rule projected, if it did."""
        self.state = State()
        """The rule's state, once the step is over."""

    def grad(self, point: Array) -> Array:
        """The gradient at `point`. Every call in a step sees the same noise sample."""
        evaluation = self._at(point)
        if evaluation.gradient is None:
            evaluation.gradient = self._source.gradient(point, False)
        return evaluation.gradient

    def value(self, point: Array) -> Array:
        """f at `point`."""
        evaluation = self._at(point)
        if evaluation.value is None:
            evaluation.value = self._source.value(point)
        return evaluation.value

    def resample(self, point: Array) -> Array:
        """The gradient at `point` under a second, independent sample."""
        self._counted(Evaluation(point, True))
        return self._source.gradient(point, True)

    def hessian(self, point: Array) -> tuple[Array, Array, Array]:
        """The exact second derivatives (xx, xy, yy). Only surfaces have them."""
        self.cost = self.cost + 2
        return self._source.hessian(point)

    def normal(self) -> Array:
        """A new standard normal point, which follows from the run's seed."""
        if self._looping:
            raise TypeError("draw random numbers before a loop, not inside it")
        self.draws += 1
        return self._source.normal(self.draws - 1)

    def project(self, point: Array, metric: Array = None) -> Array:
        """The nearest feasible point, in the norm of the diagonal matrix `metric`."""
        self.metric = self.metric if metric is None else metric
        return self._source.project(point, metric) if self._source.project else point

    def loop(
        self, body: Callable[[Carried], tuple[Carried, Array]], first: Carried, limit: int
    ) -> Carried:
        """Repeat `value, done = body(value)` until done, at most `limit` times. Return the value.

        The value may be a `State`. Each run pays for the rounds that it needs.
        """
        if not (isinstance(limit, int) and 1 <= limit <= MAX_ROUNDS):
            raise TypeError(f"a loop's limit must be a plain whole number from 1 to {MAX_ROUNDS}")
        if self._looping:
            raise TypeError("a loop cannot hold another")
        template, before = State(value=first), len(self.evaluations)
        names = list(flattened(template))

        def nested(values: Sequence[Array]) -> Any:
            return rebuilt(template, dict(zip(names, values, strict=True))).value

        def counting(carried: Sequence[Array]) -> tuple[list[Array], Array]:
            self.cost, *values = carried
            result = body(nested(values))
            del self.evaluations[before:]
            if not (isinstance(result, tuple) and len(result) == 2):
                raise TypeError("a loop's body must return the next value, and whether it is done")
            if (following := flattened(State(value=result[0]))).keys() != set(names):
                raise TypeError(f"a loop's body returns {[*following]}, but it began with {names}")
            return [self.cost, *map(following.get, names)], result[1]

        self._looping = True
        self.cost, *last = self._xp.repeat(
            counting, [self.cost, *flattened(template).values()], limit
        )
        self._looping = False
        return nested(last)

    def altered(self, gradient: Callable[[Gradient, Array], Array]) -> "Oracle":
        """This problem for an inner rule, whose gradient at p is `gradient(grad, p)`."""
        return cast(Oracle, _Altered(self, gradient))

    def _at(self, point: Array) -> Evaluation:
        for earlier in self.evaluations:
            if earlier.point is point and not earlier.independent:
                return earlier
        return self._counted(Evaluation(point, False))

    def _counted(self, evaluation: Evaluation) -> Evaluation:
        self.evaluations.append(evaluation)
        self.cost = self.cost + 1
        return evaluation

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"problem has no {name!r}{hint(name, vars(Oracle))}")


class _Altered:
    def __init__(self, oracle: Oracle, gradient: Callable[[Gradient, Array], Array]) -> None:
        self._oracle = oracle
        self.grad = lambda point: gradient(oracle.grad, point)
        self.resample = lambda point: gradient(oracle.resample, point)

    altered = Oracle.altered

    def __getattr__(self, name: str) -> Any:
        return getattr(self._oracle, name)
