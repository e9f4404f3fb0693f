"""Dual averaging, which rebuilds the point from the start, and iterate averaging."""

from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import Decay, NonNegative, Positive, Rule, State, Step
from trajviz.tracing import Array, Namespace


class DualAveraging(Rule, title="Dual averaging"):
    """Nesterov 2009.

        s <- s + g
        x <- x0 - lr*s / sqrt(t)

    This is the usual sqrt(t) scaling; Nesterov's own divisor is about sqrt(2t).
    """

    lr: Positive = 1e-2

    def init(self, xp: Namespace, x: Array) -> State:
        return State(total=xp.zeros_like(x), start=x)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        total = s.total + problem.grad(x)
        return s.start - self.lr / xp.sqrt(t) * total, State(total=total, start=s.start)


class MDA(DualAveraging):
    """Jelassi & Defazio 2020.

        s <- s + lr*sqrt(t)*g
        x <- momentum*x + (1-momentum)*(x0 - s/sqrt(t))

    This is Huang & Lee's RMDA without its regulariser. The original's c is 1 - momentum.
    """

    momentum: Decay = 0.9

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        total = s.total + self.lr * xp.sqrt(t) * problem.grad(x)
        z = s.start - total / xp.sqrt(t)
        return z + self.momentum * (x - z), State(total=total, start=s.start)


class MADGRAD(MDA):
    """Defazio & Jelassi 2022.

        a = (lr + eps) * sqrt(t)
        s <- s + a*g;  v <- v + a*g^2
        x <- momentum*x + (1-momentum)*(x0 - s / (v^(1/3) + eps))

    Adding eps to a nonzero lr comes from the authors' package, not their paper.
    """

    eps: NonNegative = 1e-6
    weight_decay: NonNegative = 0.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(total=xp.zeros_like(x), v=xp.zeros_like(x), start=x)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        a = xp.where(self.lr == 0, 0.0, self.lr + self.eps) * xp.sqrt(t)
        total, v = s.total + a * g, s.v + a * g**2
        z = s.start - total / (xp.cbrt(v) + self.eps)
        return z + self.momentum * (x - z), State(total=total, v=v, start=s.start)


class _ScheduleFree(Rule):
    lr: Positive = 1.0
    warmup_steps: NonNegative = 0
    weight_decay: NonNegative = 0.0

    def average(self, xp: Namespace, x: Array, s: State, t: Array, direction: Array) -> Step:
        rate = self.lr * (t / xp.maximum(t, self.warmup_steps))
        z = s.z - rate * direction
        weight = s.weight + rate**2
        share = xp.where(weight == 0, 0.0, rate**2 / weight)
        return x + share * (z - x), State(z=z, weight=weight)


class ScheduleFreeSGD(_ScheduleFree, title="Schedule-Free SGD"):
    """Defazio et al. 2024. One evaluation a step, at y.

        y = momentum*x + (1-momentum)*z;  a = lr * min(1, t/warmup_steps)
        z <- z - a*(grad(y) + weight_decay*y)
        W <- W + a^2
        x <- x + (a^2/W)*(z - x)

    The same as the schedulefree package, whose tensors hold y until eval(). Figures show x.
    """

    momentum: Decay = 0.9

    def init(self, xp: Namespace, x: Array) -> State:
        return State(z=x, weight=0.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        y = s.z + self.momentum * (x - s.z)
        return self.average(xp, x, s, t, problem.grad(y) + self.weight_decay * y)


class ScheduleFreeAdamW(_ScheduleFree, title="Schedule-Free AdamW"):
    """Defazio et al. 2024. One evaluation a step, at y.

        y = beta1*x + (1-beta1)*z;  g = grad(y)
        v <- beta2*v + (1-beta2)*g^2
        z, W, x as in schedule-free-sgd, with g / (sqrt(v/c2) + eps) for the gradient

    The same as the schedulefree package, whose tensors hold y until eval(). Figures show x.
    """

    lr: Positive = 0.0025
    beta1: Decay = 0.9
    beta2: Decay = 0.999
    eps: NonNegative = 1e-8

    def init(self, xp: Namespace, x: Array) -> State:
        return State(z=x, weight=0.0, v=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        y = s.z + self.beta1 * (x - s.z)
        g = problem.grad(y)
        v = self.beta2 * s.v + (1 - self.beta2) * g**2
        scaled = g / (xp.sqrt(v / (1 - self.beta2**t)) + self.eps)
        x, s = self.average(xp, x, s, t, scaled + self.weight_decay * y)
        return x, State(z=s.z, weight=s.weight, v=v)
