"""Adam, and the rules that keep its two moments and change how they are used."""

from typing import Annotated

from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import (
    Decay,
    Interval,
    NonNegative,
    Positive,
    Rule,
    State,
    Step,
)
from trajviz.tracing import Array, Namespace


class Adam(Rule):
    """Kingma & Ba 2015.

        m <- beta1*m + (1-beta1)*g
        v <- beta2*v + (1-beta2)*g^2
        x <- x - lr*(m/c1) / (sqrt(v/c2) + eps)

    The same as torch's Adam. The SUPER-ADAM paper prints it with a step of lr/sqrt(t), which is
    the schedule inverse-sqrt here.
    """

    lr: Positive = 1e-3
    beta1: Decay = 0.9
    beta2: Decay = 0.999
    eps: NonNegative = 1e-8
    weight_decay: NonNegative = 0.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x))

    def moments(self, s: State, g: Array) -> tuple[Array, Array]:
        return self.beta1 * s.m + (1 - self.beta1) * g, self.beta2 * s.v + (1 - self.beta2) * g**2

    def direction(self, xp: Namespace, m: Array, v: Array, t: Array) -> Array:
        # The corrections depend on the step alone, so they are kept apart from m and v.
        return m * (1 / (1 - self.beta1**t)) / (xp.sqrt(v * (1 / (1 - self.beta2**t))) + self.eps)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        m, v = self.moments(s, problem.grad(x) + self.weight_decay * x)
        return x - self.lr * self.direction(xp, m, v, t), State(m=m, v=v)


class AdamW(Adam):
    """Loshchilov & Hutter 2019.

        m, v as in adam
        x <- (1 - lr*weight_decay)*x - lr*(m/c1) / (sqrt(v/c2) + eps)

    The same as torch's AdamW. The SUPER-ADAM paper's formula decays twice; this does not.
    """

    weight_decay: NonNegative = 0.01

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        m, v = self.moments(s, problem.grad(x))
        shrunk = (1 - self.lr * self.weight_decay) * x
        return shrunk - self.lr * self.direction(xp, m, v, t), State(m=m, v=v)


class AMSGrad(Adam):
    """Reddi, Kale & Kumar 2018, with bias correction.

        m, v as in adam
        u <- max(u, v)
        x <- x - lr*(m/c1) / (sqrt(u/c2) + eps)

    The same as torch's Adam(amsgrad=True). optax takes the maximum of v/c2 instead.
    """

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x), u=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        m, v = self.moments(s, problem.grad(x) + self.weight_decay * x)
        u = xp.maximum(s.u, v)
        return x - self.lr * self.direction(xp, m, u, t), State(m=m, v=v, u=u)


class AMSGradUncorrected(AMSGrad, title="AMSGrad (uncorrected)", name="amsgrad-uncorrected"):
    """Reddi, Kale & Kumar 2018, without bias correction.

        m, v as in adam
        u <- max(u, v)
        x <- x - lr*m / (sqrt(u) + eps)

    At eps = 0 this is the SUPER-ADAM paper's form. torch corrects both moments.
    """

    def direction(self, xp: Namespace, m: Array, v: Array, t: Array) -> Array:
        return m / (xp.sqrt(v) + self.eps)


class Padam(AMSGrad):
    """Chen et al. 2020.

        m, v, u as in amsgrad
        x <- x - lr * (sqrt(c2)/c1) * m / (sqrt(u) + eps)^(2*partial)

    This is the authors' code. pytorch-optimizer's PAdam leaves out the maximum.
    """

    lr: Positive = 0.1
    partial: Annotated[Array, Interval(0, 0.5, "(]")] = 0.25

    def direction(self, xp: Namespace, m: Array, v: Array, t: Array) -> Array:
        correction = xp.sqrt(1 - self.beta2**t) / (1 - self.beta1**t)
        return correction * m / (xp.sqrt(v) + self.eps) ** (2 * self.partial)


class NAdam(Adam):
    """Dozat 2016.

        m, v as in adam
        mu(t) = beta1 * (1 - 0.96^(t*momentum_decay) / 2)
        P <- P*mu(t),  from 1
        n = mu(t+1)*m / (1 - P*mu(t+1)) + (1 - mu(t))*g / (1 - P)
        x <- x - lr*n / (sqrt(v/c2) + eps)

    The same as torch's NAdam. optax's has no mu schedule.
    """

    lr: Positive = 2e-3
    momentum_decay: NonNegative = 0.004

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x), product=1.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        m, v = self.moments(s, g)
        mu, mu_next = (self.beta1 * (1 - 0.96 ** (k * self.momentum_decay) / 2) for k in (t, t + 1))
        product = s.product * mu
        n = mu_next / (1 - product * mu_next) * m + (1 - mu) / (1 - product) * g
        x = x - self.lr * n / (xp.sqrt(v / (1 - self.beta2**t)) + self.eps)
        return x, State(m=m, v=v, product=product)


class RAdam(Adam):
    """Liu et al. 2020.

        m, v as in adam
        R = 2/(1-beta2) - 1;  q = R - 2*t*beta2^t / c2
        r = sqrt((q-4)*(q-2)*R / ((R-4)*(R-2)*q))
        x <- x - lr*(m/c1) * (r*sqrt(c2) / (sqrt(v) + eps) if q > 5 else 1)

    The same as torch's RAdam; optax adds eps to the corrected root. The first five steps are
    not normalised, so steep surfaces need a small lr.
    """

    def direction(self, xp: Namespace, m: Array, v: Array, t: Array) -> Array:
        c2 = 1 - self.beta2**t
        limit = 2 / (1 - self.beta2) - 1
        q = limit - 2 * t * self.beta2**t / c2
        r = xp.sqrt((q - 4) * (q - 2) * limit / ((limit - 4) * (limit - 2) * q))
        gain = xp.where(q > 5, r * xp.sqrt(c2) / (xp.sqrt(v) + self.eps), 1.0)
        return m / (1 - self.beta1**t) * gain


class AdamP(Adam):
    """Heo et al. 2021.

        p = adam's direction
        where |cos(g, x)| < delta/sqrt(size):  p <- p - <e, p>*e,  e = x/(||x|| + eps)
        x <- (1 - lr*weight_decay*k)*x - lr*p,  k = wd_ratio if projected, else 1

    Like the authors' package, it projects only tensors with two or more axes, by row or else as
    a whole. On a surface it is therefore AdamW; adamp-projected shows the projection.
    """

    delta: NonNegative = 0.1
    wd_ratio: NonNegative = 0.1

    def slices(self, xp: Namespace) -> tuple[Namespace, ...]:
        return xp.slices

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        m, v = self.moments(s, g)
        p = direction = self.direction(xp, m, v, t)
        decay = self.weight_decay
        for part in reversed(self.slices(xp)):  # The first slicing that qualifies wins.
            lengths = xp.maximum(part.norm(g), self.eps) * xp.maximum(part.norm(x), self.eps)
            cosine = xp.abs(part.dot(g, x)) / lengths
            invariant = part.everywhere(cosine < self.delta / xp.sqrt(part.size))
            e = x / (part.norm(x) + self.eps)
            p = xp.where(invariant, direction - part.dot(e, direction) * e, p)
            decay = xp.where(invariant, self.weight_decay * self.wd_ratio, decay)
        return (1 - self.lr * decay) * x - self.lr * p, State(m=m, v=v)


class AdamPProjected(AdamP, title="AdamP (projected)", name="adamp-projected"):
    """Heo et al. 2021, with all coordinates taken as one row.

        as adamp, with norms and products over all coordinates

    This is the authors' package on a tensor of shape (1, 2). Its path depends on the origin.
    """

    def slices(self, xp: Namespace) -> tuple[Namespace, ...]:
        return (xp,)


class AdaBound(Adam):
    """Luo et al. 2019.

        m, v as in adam
        low = final_lr * (1 - 1/(gamma*t + 1));  high = final_lr * (1 + 1/(gamma*t))
        x <- x - clip(lr*(sqrt(c2)/c1) / (sqrt(v) + eps), low, high) * m

    This is the authors' package. It turns into momentum SGD with a step of final_lr, so steep
    surfaces need a small one. A schedule scales final_lr along with lr.
    """

    final_lr: Positive = 0.1
    gamma: Positive = 1e-3
    scheduled = ("lr", "final_lr")

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        m, v = self.moments(s, problem.grad(x) + self.weight_decay * x)
        low = self.final_lr * (1 - 1 / (self.gamma * t + 1))
        high = self.final_lr * (1 + 1 / (self.gamma * t))
        rate = self.lr * xp.sqrt(1 - self.beta2**t) / (1 - self.beta1**t)
        return x - xp.clip(rate / (xp.sqrt(v) + self.eps), low, high) * m, State(m=m, v=v)
