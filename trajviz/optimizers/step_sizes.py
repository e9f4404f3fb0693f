"""Rules that choose the length of each step, and the two continuous limits of gradient descent."""

from typing import Literal

from trajviz.optimizers import line_search
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import Fraction, NonNegative, Positive, Rule, State, Step
from trajviz.tracing import Array, Namespace


class Armijo(Rule):
    """Armijo 1966: gradient descent with a backtracking line search.

        a = the longest of lr, lr*shrink, ... with f(x - a*g) <= f(x) - c*a*||g||^2
        x <- x - a*g

    The same as optax's backtracking search when that begins at lr in every step. If none of 80
    trials is good enough, it stays where it is.
    """

    lr: Positive = 1.0
    shrink: Fraction = 0.5
    c: Fraction = 1e-4

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        length = line_search.backtracking(xp, problem, x, self.lr, self.shrink, self.c)
        return x - length * problem.grad(x), s


class Polyak(Rule):
    """Polyak 1969. There is nothing to tune, but it is told f*, which no other rule is.

        x <- x - min(max(f(x) - f_star, 0) / ||g||^2, longest) * g

    f_star is the surface's f*, or 0 for a network, and there is no longest unless it is given.
    The same as optax's polyak_sgd with variant "sps+".
    """

    tuned = None
    f_star: Array = None
    longest: Positive = None

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g, least = problem.grad(x), problem.minimum if self.f_star is None else self.f_star
        length = xp.maximum(problem.value(x) - least, 0.0) / xp.dot(g, g)
        length = length if self.longest is None else xp.minimum(length, self.longest)
        return x - xp.where(xp.dot(g, g) == 0, 0.0, length) * g, s


class BarzilaiBorwein(Rule, title="Barzilai-Borwein"):
    """Barzilai & Borwein 1988. lr is the first step's rate only.

        s = the last step;  y = the change in g over it
        a <- <s,s>/<s,y> (long)  or  <s,y>/<y,y> (short);  ||s||/||y|| where <s,y> <= 0
        x <- x - a*g

    The rule for negative curvature is that of Burdakov, Dai & Huang 2019. There is no line
    search, so f does not fall at every step.
    """

    lr: Positive = 1e-3
    form: Literal["long", "short"] = "long"
    scheduled = ()

    def init(self, xp: Namespace, x: Array) -> State:
        return State(previous=x, g=xp.zeros_like(x), rate=0.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        dx, dg = x - s.previous, g - s.g
        ss, sy, yy = xp.dot(dx, dx), xp.dot(dx, dg), xp.dot(dg, dg)
        rate = xp.where(sy > 0, ss / sy if self.form == "long" else sy / yy, xp.sqrt(ss / yy))
        rate = xp.where(t == 1, self.lr, xp.where((ss > 0) & (yy > 0), rate, s.rate))
        return x - rate * g, State(previous=x, g=g, rate=rate)


class ConjugateGradient(Rule, title="Conjugate gradient"):
    """Polak & Ribiere 1969, with the restart of Gilbert & Nocedal 1992. There is nothing to tune.

        d <- -g + max(0, <g, g - g'> / <g', g'>) * d,  or -g if that is not downhill
        x <- x + a*d,  where a meets the strong Wolfe conditions with c1 and c2

    g' is the last gradient. The first trial promises the fall of the last step, as in Nocedal &
    Wright's (3.60). With a small c2 it solves a convex quadratic in two steps.
    """

    tuned = None
    c1: Fraction = 1e-4
    c2: Fraction = 0.1

    def init(self, xp: Namespace, x: Array) -> State:
        return State(d=xp.zeros_like(x), g=xp.zeros_like(x), promise=0.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        d = -g + xp.maximum(0.0, xp.dot(g, g - s.g) / xp.dot(s.g, s.g)) * s.d
        d = xp.where(xp.dot(g, d) < 0, d, -g)
        slope, unit = xp.dot(g, d), 1 / xp.maximum(xp.norm(d), 1.0)
        first = xp.where((s.promise < 0) & (slope < 0), s.promise / slope, unit)
        length = line_search.strong_wolfe(xp, problem, x, d, first, self.c1, self.c2)
        return x + length * d, State(d=d, g=g, promise=length * slope)


class GradientFlow(Rule, title="Gradient flow"):
    """The curve dx/dt = -g, as a reference path. There is nothing to tune.

        W = I + (1 - 1/sqrt(2))*h*Hessian
        k1 = -W^-1 g;  k2 = W^-1 (-grad(x + h*k1/2) - k1) + k1
        x <- x + h*k2,  with h shortened until the error is below tolerance * max(1, ||x||)

    This is ode23s of Shampine & Reichelt 1997, which takes long steps along a narrow valley. The
    tolerance bounds each step's estimated error, and the state holds the time.
    """

    tuned = None
    tolerance: Positive = 1e-5

    def init(self, xp: Namespace, x: Array) -> State:
        return State(time=0.0, h=0.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g, hessian = problem.grad(x), xp.symmetric(*problem.hessian(x))
        allowed = self.tolerance * xp.maximum(1.0, xp.norm(x))

        def attempt(last: State) -> tuple[State, Array]:
            h = last.h
            w = xp.eye() + (1 - 0.5**0.5) * h * hessian
            k1 = xp.solve(w, -g)
            middle = -problem.grad(x + h / 2 * k1)
            k2 = xp.solve(w, middle - k1) + k1
            end = x + h * k2
            k3 = xp.solve(w, -problem.grad(end) - (6 + 2**0.5) * (k2 - middle) - 2 * (k1 + g))
            error = h / 6 * xp.norm(k1 - 2 * k2 + k3) / allowed
            # A long implicit step would be drawn to a saddle, which the flow itself leaves.
            good = (error <= 1) & (xp.eigh(hessian)[0][0] * h > -1)
            change = xp.where(good, xp.minimum(0.8 / xp.cbrt(error), 5.0), 0.3)
            time = xp.where(good, s.time + h, s.time)
            return State(x=xp.where(good, end, x), time=time, h=xp.minimum(change * h, 1e12)), good

        first = xp.where(t == 1, xp.minimum(100 * allowed / xp.norm(g), 1.0), s.h)
        done = problem.loop(attempt, State(x=x, time=s.time, h=first), 30)
        return done.x, State(time=done.time, h=done.h)


class Langevin(Rule):
    """The unadjusted Langevin algorithm (Parisi 1981; Welling & Teh 2011).

        x <- x - lr*g + sqrt(2*lr*temperature) * (a standard normal point)

    It samples from about exp(-f/temperature), so it stays about that far above f*. Each seed
    gives another path.
    """

    lr: Positive = 1e-3
    temperature: NonNegative = 0.01

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        kick = xp.sqrt(2 * self.lr * self.temperature) * problem.normal()
        return x - self.lr * problem.grad(x) + kick, s
