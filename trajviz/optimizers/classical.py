"""Gradient descent, momentum, and the first adaptive methods."""

from types import MappingProxyType

from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import Decay, NonNegative, Positive, Rule, State, Step
from trajviz.tracing import Array, Namespace


class SGD(Rule):
    """Robbins & Monro 1951.

        x <- x - lr*g

    The same as torch's SGD.
    """

    lr: Positive = 1e-3
    weight_decay: NonNegative = 0.0

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        return x - self.lr * g, s


class SGDM(Rule):
    """Polyak 1964, the heavy ball.

        m <- momentum*m + g
        x <- x - lr*m

    The same as torch's SGD(momentum=...): g has no (1 - momentum) factor.
    """

    lr: Positive = 1e-3
    momentum: Decay = 0.9
    weight_decay: NonNegative = 0.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        m = self.momentum * s.m + g
        return x - self.lr * m, State(m=m)


class Nesterov(SGDM):
    """Nesterov 1983, in the form of Sutskever et al. 2013.

        m <- momentum*m + g
        x <- x - lr*(g + momentum*m)

    The same as torch's SGD(nesterov=True). This x is the textbook form's look-ahead point, so
    the two forms draw different paths.
    """

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        m = self.momentum * s.m + g
        return x - self.lr * (g + self.momentum * m), State(m=m)


class Adagrad(Rule, title="AdaGrad"):
    """Duchi, Hazan & Singer 2011.

        v <- v + g^2
        x <- x - lr*g / (sqrt(v) + eps)

    The same as torch's Adagrad. The SUPER-ADAM paper's form, the mean of g^2 with a step of
    lr/sqrt(t), is this rule at eps = 0.
    """

    lr: Positive = 1e-2
    eps: NonNegative = 1e-10
    weight_decay: NonNegative = 0.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(v=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        v = s.v + g**2
        return x - self.lr * g / (xp.sqrt(v) + self.eps), State(v=v)


class RMSprop(Rule):
    """Tieleman & Hinton 2012.

        v <- beta2*v + (1-beta2)*g^2
        m <- momentum*m + g / (sqrt(v) + eps)
        x <- x - lr*m

    The same as torch's RMSprop, whose alpha is beta2 here.
    """

    lr: Positive = 1e-2
    beta2: Decay = 0.99
    eps: NonNegative = 1e-8
    momentum: Decay = 0.0
    weight_decay: NonNegative = 0.0
    synonyms = MappingProxyType({"alpha": "beta2"})

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        v = self.beta2 * s.v + (1 - self.beta2) * g**2
        m = self.momentum * s.m + g / (xp.sqrt(v) + self.eps)
        return x - self.lr * m, State(m=m, v=v)


class Adadelta(Rule, title="AdaDelta"):
    """Zeiler 2012.

        v <- beta2*v + (1-beta2)*g^2
        D = g * sqrt(u + eps) / sqrt(v + eps)
        u <- beta2*u + (1-beta2)*D^2
        x <- x - lr*D

    The same as torch's Adadelta, whose rho is beta2 here.
    """

    lr: Positive = 1.0
    beta2: Decay = 0.9
    eps: Positive = 1e-6
    weight_decay: NonNegative = 0.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(u=xp.zeros_like(x), v=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        v = self.beta2 * s.v + (1 - self.beta2) * g**2
        delta = g * xp.sqrt(s.u + self.eps) / xp.sqrt(v + self.eps)
        u = self.beta2 * s.u + (1 - self.beta2) * delta**2
        return x - self.lr * delta, State(u=u, v=v)
