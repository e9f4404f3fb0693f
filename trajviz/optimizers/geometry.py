"""Rules that use signs, variance, sharpness or curvature."""

from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import Count, Decay, NonNegative, Positive, Rule, State, Step
from trajviz.tracing import Array, Namespace


class Lion(Rule):
    """Chen et al. 2023.

        x <- (1 - lr*weight_decay)*x - lr*sign(beta1*m + (1-beta1)*g)
        m <- beta2*m + (1-beta2)*g

    The same as lion-pytorch. Every step has the same length, so it settles only under a schedule.
    """

    lr: Positive = 1e-4
    beta1: Decay = 0.9
    beta2: Decay = 0.99
    weight_decay: NonNegative = 0.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        direction = xp.sign(self.beta1 * s.m + (1 - self.beta1) * g)
        m = self.beta2 * s.m + (1 - self.beta2) * g
        return (1 - self.lr * self.weight_decay) * x - self.lr * direction, State(m=m)


class MSVAG(Rule):
    """Balles & Hennig 2018.

        m <- beta1*m + (1-beta1)*g;  v <- beta1*v + (1-beta1)*g^2;  n = m/c1
        q = min((1-beta1)*(1 + beta1^t) / ((1+beta1)*c1), 0.9999)
        s = max(v/c1 - n^2, 0) / (1 - q)
        x <- x - lr * n * n^2/(n^2 + q*s)

    The same as pytorch-optimizer's. The step grows with the gradient, so lr is SGD-sized.
    """

    lr: Positive = 1e-2
    beta1: Decay = 0.9

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g, beta = problem.grad(x), self.beta1
        m = beta * s.m + (1 - beta) * g
        v = beta * s.v + (1 - beta) * g**2
        correction = 1 - beta**t
        mean = m / correction
        q = xp.minimum((1 - beta) * (1 + beta**t) / ((1 + beta) * correction), 0.9999)
        spread = mean**2 + q / (1 - q) * xp.maximum(v / correction - mean**2, 0.0)
        return x - self.lr * mean * xp.where(spread == 0, 0.0, mean**2 / spread), State(m=m, v=v)


class Sophia(Rule):
    """Liu et al. 2023, the Sophia-H form. It needs second derivatives.

        m <- beta1*m + (1-beta1)*g
        every k steps from the first:  h <- beta2*h + (1-beta2)*diag(Hessian)
        x <- (1 - lr*weight_decay)*x - lr*clip(m / max(gamma*h, eps), -1, 1)

    The exact diagonal stands in for the original's random estimate. Sophia-G samples class
    labels, so it has no meaning on a surface.
    """

    lr: Positive = 0.06
    beta1: Decay = 0.96
    beta2: Decay = 0.99
    eps: Positive = 1e-12
    k: Count = 10
    gamma: Positive = 0.01
    weight_decay: NonNegative = 0.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), h=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        m = self.beta1 * s.m + (1 - self.beta1) * problem.grad(x)
        xx, _, yy = problem.hessian(x)
        refreshed = self.beta2 * s.h + (1 - self.beta2) * xp.point(xx, yy)
        h = xp.where((t - 1) % self.k == 0, refreshed, s.h)
        direction = xp.clip(m / xp.maximum(self.gamma * h, self.eps), -1.0, 1.0)
        return (1 - self.lr * self.weight_decay) * x - self.lr * direction, State(m=m, h=h)


class Newton(Rule):
    """Damped Newton, as a reference path. It needs second derivatives.

        shift = damping + 2*max(0, -(the Hessian's least eigenvalue))
        x <- x - lr * (Hessian + shift*I)^-1 g

    The shift mirrors negative curvature, so the step always points downhill and does not seek
    saddles. With lr = 1 and damping = 0 it solves a convex quadratic in one step.
    """

    lr: Positive = 1.0
    damping: NonNegative = 1e-6

    def direction(self, xp: Namespace, g: Array, hessian: tuple[Array, Array, Array]) -> Array:
        a, b, c = hessian
        least = (a + c) / 2 - xp.sqrt(((a - c) / 2) ** 2 + b**2)
        shift = self.damping + 2 * xp.maximum(0.0, -least)
        return xp.solve(xp.symmetric(a + shift, b, c + shift), g)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        return x - self.lr * self.direction(xp, problem.grad(x), problem.hessian(x)), s
