"""Rules with one adaptive step size for all coordinates."""

from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import Decay, NonNegative, Positive, Rule, Share, State, Step
from trajviz.tracing import Array, Namespace


class AdagradNorm(Rule, title="AdaGrad-Norm"):
    """Ward, Wu & Bottou 2019.

        S <- S + ||g||^2
        x <- x - lr*g / sqrt(b0^2 + S)

    This is the SUPER-ADAM paper's form. The authors' code takes a norm per output neuron.
    """

    lr: Positive = 1.0
    b0: Positive = 0.1

    def init(self, xp: Namespace, x: Array) -> State:
        return State(total=0.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        total = s.total + xp.dot(g, g)
        return x - self.lr / xp.sqrt(self.b0**2 + total) * g, State(total=total)


class AdaptiveSGD(Rule, title="Adaptive SGD"):
    """Li & Orabona 2019, as the SUPER-ADAM paper prints it.

        x <- x - lr*g / (w + S)^(1/2 + power)
        S <- S + ||g||^2

    S leaves out the current gradient, so the first step is not normalised. That paper calls
    lr k, and power epsilon.
    """

    lr: Positive = 1.0
    w: Positive = 1e4
    power: NonNegative = 0.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(total=0.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        rate = self.lr / (self.w + s.total) ** (0.5 + self.power)
        return x - rate * g, State(total=s.total + xp.dot(g, g))


class STORM(Rule):
    """Cutkosky & Orabona 2019. Two evaluations a step, with the same sample.

        d <- g + (1 - min(1, c*eta^2)) * (d - g'),  or g at t = 1      g' at the last point
        S <- S + ||g||^2
        eta <- lr / (w + S)^(1/3)
        x <- x - eta*d

    The min is in the authors' code, which also keeps S per coordinate and clips d. Without
    noise d = g, and c has no effect.
    """

    lr: Positive = 0.1
    w: Positive = 0.1
    c: Positive = 100.0

    @property
    def has_momentum(self) -> bool:
        return True

    def init(self, xp: Namespace, x: Array) -> State:
        return State(d=xp.zeros_like(x), previous=x, total=0.0, eta=0.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        kept = xp.where(t == 1, 0.0, 1 - xp.minimum(1.0, self.c * s.eta**2))
        d = g + kept * (s.d - problem.grad(s.previous))
        total = s.total + xp.dot(g, g)
        eta = self.lr / xp.cbrt(self.w + total)
        return x - eta * d, State(d=d, previous=x, total=total, eta=eta)


class NIGT(Rule):
    """Cutkosky & Mehta 2020. One evaluation a step, at y.

        y = x + momentum/(1-momentum) * (the last step)
        m <- momentum*m + (1-momentum)*grad(y)
        x <- x - lr*m / (||m|| + eps)

    m starts at zero, as in the first author's code. Every step has length lr, so it settles
    only under a schedule.
    """

    lr: Positive = 1e-2
    momentum: Decay = 0.9
    eps: NonNegative = 1e-8

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), previous=x)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        y = x + self.momentum / (1 - self.momentum) * (x - s.previous)
        m = self.momentum * s.m + (1 - self.momentum) * problem.grad(y)
        return x - self.lr / (xp.norm(m) + self.eps) * m, State(m=m, previous=x)


class AdaNormSGD(Rule, title="Ada-Norm-SGD"):
    """Cutkosky & Mehta 2020, adaptive NIGT. Not checked against the original paper.

        C = sqrt(7 / (26 * B^(6/7)));  G[0] = C^(-14/3);  G[1] = G[0] + 3*B^2
        eta[t] = C / (G[t]^2 * (t+1)^3)^(1/7)
        a = 1 / (t * eta[t-1]^2 * G[t-1])
        g, g' = two independent samples at x + (1-a)/a * (the last step)
        m <- (1-a)*m + a*g
        G[t+1] = G[t] + ||g - g'||^2 + B^2 * ((t+1)^(1/4) - t^(1/4))
        x <- x - eta[t]*m / (||m|| + eps)

    There is no lr, and so no schedule: the gradient bound B is tuned, and a larger B takes
    smaller steps. The authors' code is simpler and uses one sample.
    """

    B: Positive = 1.0
    eps: NonNegative = 1e-8
    tuned = "B"
    scheduled = ()

    @property
    def has_momentum(self) -> bool:
        return True

    def scale(self) -> Array:
        return (7 / (26 * self.B ** (6 / 7))) ** 0.5

    def init(self, xp: Namespace, x: Array) -> State:
        first = self.scale() ** (-14 / 3)
        return State(m=xp.zeros_like(x), previous=x, total=first + 3 * self.B**2, a=1.0)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        y = x + (1 - s.a) / s.a * (x - s.previous)
        g = problem.grad(y)
        noise = g - problem.resample(y)
        m = (1 - s.a) * s.m + s.a * g
        eta = self.scale() / (s.total ** (2 / 7) * (t + 1) ** (3 / 7))
        total = s.total + xp.dot(noise, noise) + self.B**2 * ((t + 1) ** 0.25 - t**0.25)
        state = State(m=m, previous=x, total=total, a=1 / ((t + 1) * eta**2 * s.total))
        return x - eta / (xp.norm(m) + self.eps) * m, state


class AdamPlus(Rule, title="Adam+", name="adam-plus"):
    """Liu, Zhang, Orabona & Yang 2020. Checked against a published summary, not the original.

        y = x' + (x - x')/beta                           x' is the last point
        z <- (1-beta)*z + beta*grad(y),  or grad(y) at t = 1
        x <- x - lr * beta^a * z / max(sqrt(||z||), eps)

    beta weights the new gradient, so 0.1 means a momentum of 0.9. Unrelated methods are also
    published as "AdamPlus".
    """

    lr: Positive = 0.1
    beta: Share = 0.1
    a: NonNegative = 1.0
    eps: NonNegative = 1e-8

    @property
    def has_momentum(self) -> bool:
        return self.beta < 1

    def init(self, xp: Namespace, x: Array) -> State:
        return State(z=xp.zeros_like(x), previous=x)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        y = s.previous + (x - s.previous) / self.beta
        beta = xp.where(t == 1, 1.0, self.beta)
        z = (1 - beta) * s.z + beta * problem.grad(y)
        rate = self.lr * self.beta**self.a / xp.maximum(xp.sqrt(xp.norm(z)), self.eps)
        return x - rate * z, State(z=z, previous=x)
