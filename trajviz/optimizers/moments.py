"""Descendants of Adam that estimate the moments in another way."""

from typing import Literal

from trajviz.optimizers.adam import Adam, AMSGrad
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import Decay, NonNegative, Positive, Rule, State, Step
from trajviz.tracing import Array, Namespace


class Adamax(Adam, title="AdaMax"):
    """Kingma & Ba 2015.

        m <- beta1*m + (1-beta1)*g
        v <- max(beta2*v, |g| + eps)
        x <- x - lr*(m/c1) / v

    The same as torch's Adamax.
    """

    lr: Positive = 2e-3

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        m = self.beta1 * s.m + (1 - self.beta1) * g
        v = xp.maximum(self.beta2 * s.v, xp.abs(g) + self.eps)
        return x - self.lr / (1 - self.beta1**t) * m / v, State(m=m, v=v)


class AdaBelief(Adam):
    """Zhuang et al. 2020.

        m <- beta1*m + (1-beta1)*g
        v <- beta2*v + (1-beta2)*(g - m)^2 + eps
        x <- (1 - lr*weight_decay)*x - lr*(m/c1) / (sqrt(v/c2) + eps)

    This is the authors' package with rectify=False. Its default, rectify=True, is another method.
    """

    eps: NonNegative = 1e-16

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        m = self.beta1 * s.m + (1 - self.beta1) * g
        v = self.beta2 * s.v + (1 - self.beta2) * (g - m) ** 2 + self.eps
        shrunk = (1 - self.lr * self.weight_decay) * x
        return shrunk - self.lr * self.direction(xp, m, v, t), State(m=m, v=v)


class Yogi(Adam):
    """Zaheer et al. 2018.

        m <- beta1*m + (1-beta1)*g
        v <- v + (1-beta2) * sign(g^2 - v) * g^2,  from v0
        x <- x - lr*(m/c1) / (sqrt(v/c2) + eps)

    This is optax's form. pytorch-optimizer and torch-optimizer start m at v0 as well.
    """

    lr: Positive = 1e-2
    eps: NonNegative = 1e-3
    v0: NonNegative = 1e-6

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x) + self.v0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        m = self.beta1 * s.m + (1 - self.beta1) * g
        v = s.v + (1 - self.beta2) * xp.sign(g**2 - s.v) * g**2
        return x - self.lr * self.direction(xp, m, v, t), State(m=m, v=v)


class Adan(Adam):
    """Xie et al. 2022.

        D = g - (the last step's g),  or 0 at t = 1
        m <- beta1*m + (1-beta1)*g
        u <- beta2*u + (1-beta2)*D
        v <- beta3*v + (1-beta3)*(g + beta2*D)^2
        x <- (x - lr*(m/c1 + beta2*u/c2) / (sqrt(v/c3) + eps)) / (1 + lr*weight_decay)

    This is the authors' code. optax weights D and u by 1 - beta2 instead.
    """

    beta1: Decay = 0.98
    beta2: Decay = 0.92
    beta3: Decay = 0.99

    def init(self, xp: Namespace, x: Array) -> State:
        zero = xp.zeros_like(x)
        return State(m=zero, u=zero, v=zero, g=zero)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        change = xp.where(t == 1, 0.0, g - s.g)
        m = self.beta1 * s.m + (1 - self.beta1) * g
        u = self.beta2 * s.u + (1 - self.beta2) * change
        v = self.beta3 * s.v + (1 - self.beta3) * (g + self.beta2 * change) ** 2
        ahead = m / (1 - self.beta1**t) + self.beta2 / (1 - self.beta2**t) * u
        x = x - self.lr * ahead / (xp.sqrt(v / (1 - self.beta3**t)) + self.eps)
        return x / (1 + self.lr * self.weight_decay), State(m=m, u=u, v=v, g=g)


class AdEMAMix(Adam):
    """Pagliardini, Ablin & Grangier 2024.

        m, v as in adam
        w = min(1, t/warmup_steps);  b = exp(1 / ((1-w)/ln(beta1) + w/ln(beta3)))
        u <- b*u + (1-b)*g
        x <- (1 - lr*weight_decay)*x - lr*(m/c1 + w*alpha*u) / (sqrt(v/c2) + eps)

    This is pytorch-optimizer's form. The authors' code has alpha = 2 by default.
    """

    beta3: Decay = 0.9999
    alpha: NonNegative = 5.0
    warmup_steps: NonNegative = 0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x), u=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        m, v = self.moments(s, g)
        warm = t / xp.maximum(t, self.warmup_steps)
        beta3 = xp.exp(1 / ((1 - warm) / xp.log(self.beta1) + warm / xp.log(self.beta3)))
        u = beta3 * s.u + (1 - beta3) * g
        mixed = m / (1 - self.beta1**t) + warm * self.alpha * u
        update = mixed / (xp.sqrt(v / (1 - self.beta2**t)) + self.eps)
        return (1 - self.lr * self.weight_decay) * x - self.lr * update, State(m=m, v=v, u=u)


class ADOPT(Adam):
    """Taniguchi et al. 2024.

        t = 1:  v <- g^2, and x stays
        t > 1:  m <- beta1*m + (1-beta1) * clip(g / max(sqrt(v), eps), +-(t-1)^(1/4))
                x <- x - lr*m
                v <- beta2*v + (1-beta2)*g^2

    This is the authors' code. pytorch-optimizer clips at t^(1/4) and timm at (t-1)^0.333.
    """

    beta2: Decay = 0.9999
    eps: Positive = 1e-6

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        bound = (t - 1) ** 0.25  # Zero at first, which holds x still.
        normalised = xp.clip(g / xp.maximum(xp.sqrt(s.v), self.eps), -bound, bound)
        m = self.beta1 * s.m + (1 - self.beta1) * normalised
        beta2 = xp.where(t == 1, 0.0, self.beta2)
        return x - self.lr * m, State(m=m, v=beta2 * s.v + (1 - beta2) * g**2)


class Prodigy(Adam):
    """Mishchenko & Defazio 2024.

        a = lr*d,  with d from d0
        m, v as in adam, of d*g
        r <- beta3*r + a*d*<g, x0 - x>;  s <- beta3*s + a*d*g
        d <- max(d, d_coef * r / ||s||_1)
        x <- (1 - a*weight_decay)*x - a*m / (sqrt(v) + d*eps)

    This is the authors' package with decoupled decay and no bias correction. beta3 is
    sqrt(beta2) unless given. Nothing moves while s is zero.
    """

    lr: Positive = 1.0
    beta3: Decay = None
    d0: Positive = 1e-6
    d_coef: Positive = 1.0

    def init(self, xp: Namespace, x: Array) -> State:
        zero = xp.zeros_like(x)
        return State(m=zero, v=zero, total=zero, start=x, r=0.0, d=self.d0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        beta3 = xp.sqrt(self.beta2) if self.beta3 is None else self.beta3
        a = self.lr * s.d
        m, v = self.moments(s, s.d * g)
        r = beta3 * s.r + a * s.d * xp.dot(g, s.start - x)
        total = beta3 * s.total + a * s.d * g
        mass = xp.sum(xp.abs(total))
        d = xp.where(mass == 0, s.d, xp.maximum(s.d, self.d_coef * r / mass))
        moved = (1 - a * self.weight_decay) * x - a * m / (xp.sqrt(v) + d * self.eps)
        state = State(m=m, v=v, total=total, start=s.start, r=r, d=d)
        return xp.where(mass == 0, x, moved), state


class AdaFom(Rule):
    """Chen, Liu, Sun & Hong 2019. Not checked against the original paper.

        m <- beta1*m + (1-beta1)*g
        v <- v + g^2
        x <- x - lr*m / (sqrt(v) + eps)

    With beta1 = 0 it is adagrad.
    """

    lr: Positive = 0.1
    beta1: Decay = 0.9
    eps: NonNegative = 1e-8

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        m = self.beta1 * s.m + (1 - self.beta1) * g
        v = s.v + g**2
        return x - self.lr * m / (xp.sqrt(v) + self.eps), State(m=m, v=v)


class WeightedAdaEMA(AdaFom, title="Weighted AdaEMA"):
    """Zou, Shen, Jie, Zhang & Liu 2019. Not checked against the original paper.

        m <- beta1*m + (1-beta1)*g
        W <- W + t^r,  from 1;  v <- v + t^r * g^2,  from eps
        x <- x - (lr/sqrt(t)) * m / sqrt(v/W)

    With r = 0 and eps near 0, each step is adafom's times sqrt((t+1)/t).
    """

    r: NonNegative = 1.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x) + self.eps, weight=1.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        m = self.beta1 * s.m + (1 - self.beta1) * g
        weight = s.weight + t**self.r
        v = s.v + t**self.r * g**2
        return x - self.lr / xp.sqrt(t) * m / xp.sqrt(v / weight), State(m=m, v=v, weight=weight)


class GeneralizedAdam(AMSGrad, title="Generalized Adam"):
    """The template of Chen, Liu, Sun & Hong 2019. Not checked against the original paper.

        m, v as in adam
        h = 1 (one), the mean of g^2 (mean), v (ema), or the running maximum of v (max)
        x <- x - lr*m / (sqrt(h) + eps)

    h=one is momentum SGD, h=mean under the schedule inverse-sqrt is adafom, h=ema is Adam
    without bias correction, and h=max is amsgrad-uncorrected.
    """

    h: Literal["one", "mean", "ema", "max"] = "ema"

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        m, v = self.moments(s, g)
        mean = s.u + (g**2 - s.u) / t
        h = dict(one=xp.zeros_like(x) + 1, mean=mean, ema=v, max=xp.maximum(s.u, v))[self.h]
        return x - self.lr * m / (xp.sqrt(h) + self.eps), State(m=m, v=v, u=h)
