"""How far to go along a direction that leads downhill."""

from math import inf

from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.state import State
from trajviz.tracing import Array, Namespace

TRIALS = 40


def backtracking(
    xp: Namespace, problem: Oracle, x: Array, first: Array, shrink: Array, c: Array
) -> Array:
    """The longest of first, first*shrink, ... along -g that meets Armijo's condition, or 0."""
    f, slope = problem.value(x), xp.dot(problem.grad(x), problem.grad(x))

    least = _resolution(xp, x, f, problem.grad(x), slope)

    def trial(s: State) -> tuple[State, Array]:
        enough = problem.value(x - s.length * problem.grad(x)) <= f - c * s.length * slope
        hopeless = ~(s.length > least)
        found = xp.where(enough, s.length, 0.0)
        return State(length=shrink * s.length, found=found), enough | hopeless

    return problem.loop(trial, State(length=first, found=0.0), 2 * TRIALS).found


def strong_wolfe(
    xp: Namespace, problem: Oracle, x: Array, direction: Array, first: Array, c1: Array, c2: Array
) -> Array:
    """A length that meets the strong Wolfe conditions, or else the best that was tried, or 0.

    These are Nocedal & Wright's Algorithms 3.5 and 3.6 as one loop: `high` is infinitely far
    until a bracket is found.
    """
    start = State(length=0.0, f=problem.value(x), slope=xp.dot(problem.grad(x), direction))

    least = _resolution(xp, x, start.f, direction, start.slope)

    def either(condition: Array, a: State, b: State) -> State:
        return State(**{k: xp.where(condition, v, getattr(b, k)) for k, v in vars(a).items()})

    def trial(s: State) -> tuple[State, Array]:
        point = x + s.length * direction
        new = State(
            length=s.length, f=problem.value(point), slope=xp.dot(problem.grad(point), direction)
        )
        lower = (new.f <= start.f + c1 * new.length * start.slope) & (new.f < s.low.f)
        lower = lower & (xp.abs(new.slope) < inf)
        passed = xp.where(s.high.length > s.low.length, new.slope, -new.slope) >= 0
        low, high = either(lower, new, s.low), either(lower, either(passed, s.low, s.high), new)
        length = xp.where(high.length < inf, _between(xp, low, high), 4 * s.length)
        flat = lower & (xp.abs(new.slope) <= -c2 * start.slope)
        hopeless = ~(xp.abs(length - low.length) > least)
        return State(length=length, low=low, high=high), flat | hopeless

    far = State(length=inf, f=0.0, slope=0.0)
    return problem.loop(trial, State(length=first, low=start, high=far), TRIALS).low.length


def _resolution(xp: Namespace, x: Array, f: Array, direction: Array, slope: Array) -> Array:
    """The length below which a step is lost in the rounding of f or of x."""
    return 1e-15 * xp.maximum(xp.abs(f / slope), xp.norm(x) / xp.norm(direction))


def _between(xp: Namespace, a: State, b: State) -> Array:
    """The lowest point of the cubic that fits both ends, kept off them; or else the middle."""
    width = b.length - a.length
    d1 = a.slope + b.slope - 3 * (b.f - a.f) / width
    d2 = xp.sign(width) * xp.sqrt(d1**2 - a.slope * b.slope)
    share = 1 - (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2)
    return a.length + xp.where((share > 0) & (share < 1), xp.clip(share, 0.02, 0.9), 0.5) * width
