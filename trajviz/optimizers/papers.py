"""DMAdam and SUPER-ADAM."""

from typing import Literal

from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import Decay, NonNegative, Positive, Rule, Share, State, Step
from trajviz.tracing import Array, Namespace


class _DualMomentum(Rule):
    lr: Positive = 1e-3
    eta: Positive = 0.9
    eps: Positive = 1e-8
    weight_decay: NonNegative = 0.0

    @property
    def has_momentum(self) -> bool:
        return True

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x))

    def moments(self, xp: Namespace, s: State, t: Array, g: Array, beta2: Array) -> State:
        m = s.m / xp.sqrt(t + 1) + self.lr * g
        v = beta2 * s.v + (1 - beta2) * g**2 + self.eps
        return State(m=m, v=v)


class DMAdam(_DualMomentum):
    """Algorithm 1 of "DMAdam: Dual Averaging Enhanced Adaptive Gradient Method", as printed.

        m <- m / sqrt(t+1) + lr*g
        v <- beta2*v + (1-beta2)*g^2 + eps
        x <- x - eta*m / sqrt(v + eps)

    lr is the paper's alpha and beta2 its beta. Nothing is bias-corrected, so the first step is
    about 31.6*eta*lr long in each coordinate. The authors' code is dmadam-released.
    """

    beta2: Decay = 0.999
    betas = ("eta", "beta2")  # What torch's betas= sets: the paper likens eta to Adam's beta1.

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        s = self.moments(xp, s, t, g, self.beta2)
        return x - self.eta * s.m / xp.sqrt(s.v + self.eps), s


class DMAdamReleased(DMAdam, title="DMAdam (released)", name="dmadam-released"):
    """DMAdam as its authors' code has it (GitHub Wenhan-Jiang/DMAdam, commit 8530cf3).

        m <- m / sqrt(t+1) + lr*g
        v <- beta2*v + (1-beta2)*g^2 + eps
        x <- x - eta*m / (sqrt(v / (1 - beta2^(t+1))) + eps)

    It corrects the bias of v, which the paper does not: its first step is about 22 times shorter.
    Their commit 7913142 differs again: it multiplies lr*g by sqrt(t/(t+1)).
    """

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        s = self.moments(xp, s, t, g, self.beta2)
        return x - self.eta * s.m / (xp.sqrt(s.v / (1 - self.beta2 ** (t + 1))) + self.eps), s


class DMAdamTheory(_DualMomentum, title="DMAdam (theory)", name="dmadam-theory"):
    """DMAdam with the schedules of its paper's Theorems 1 and 2.

        m <- m / sqrt(t+1) + lr*g
        v <- (1 - 1/sqrt(t))*v + g^2/sqrt(t) + eps
        x <- x - (eta/sqrt(t)) * m / sqrt(v + eps)

    The paper says that these schedules meet Theorem 3's conditions too. They do not: both of
    its sums are harmonic.
    """

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        s = self.moments(xp, s, t, g, 1 - 1 / xp.sqrt(t))
        return x - self.eta / xp.sqrt(t) * s.m / xp.sqrt(s.v + self.eps), s


class SuperAdam(Rule, title="SUPER-ADAM"):
    """Huang, Li & Huang 2021, Algorithm 1 with the schedules of Theorems 1 and 2.

        mu(t) = k / (m+t)^(1/(2+tau))
        alpha = min(alpha_max, c * mu(t-1)^(1+tau)),  or 1 at t = 1
        d <- alpha*g + (1-alpha)*(d + tau*(g - g'))      g' at the last point, same sample
        case 1:  v <- beta2*v + (1-beta2)*g^2            H = sqrt(v) + eps
        case 2:  b <- beta2*b + (1-beta2)*||g||          H = b + eps
        case 3:  b <- |<g - g', dx>| / ||dx||^2          H = b + eps,  dx = the last step
        case 4:  u <- beta1*u + (1-beta1)*g
                 v <- beta2*v + (1-beta2)*(g - u)^2      H = sqrt(v) + eps
        z = the projection of x - lr*d/H in H's norm
        x <- (1 - mu(t))*x + mu(t)*z

    lr is the paper's gamma and eps its lambda; c is 20 for tau = 0 and 40 for tau = 1 unless
    given. The paper needs alpha <= 1, but its own settings start near 2, hence alpha_max.
    Without noise, tau = 1 gives d = g. The authors' code is a different rule: its tau flag is
    reversed, its global case takes the norm of the parameters, and it bias-corrects v. Case 3
    follows an early revision of that code. Case 4 was not checked against the full paper.
    """

    lr: Positive = 1e-3
    tau: Literal[0, 1] = 0
    case: Literal[1, 2, 3, 4] = 1
    k: Positive = 1.0
    m: Positive = 100.0
    c: Positive = None
    beta1: Decay = 0.9
    beta2: Decay = 0.999
    eps: Positive = 1e-3
    alpha_max: Share = 0.9
    weight_decay: NonNegative = 0.0

    @property
    def has_momentum(self) -> bool:
        return True

    @property
    def looks_back(self) -> bool:
        return self.tau == 1 or self.case == 3

    def mu(self, t: Array) -> Array:
        return self.k / (self.m + t) ** (1 / (2 + self.tau))

    def init(self, xp: Namespace, x: Array) -> State:
        zero = xp.zeros_like(x)
        memory = {1: dict(v=zero), 2: dict(b=0.0), 3: dict(b=1.0), 4: dict(u=zero, v=zero)}
        return State(d=zero, **memory[self.case], **(dict(previous=x) if self.looks_back else {}))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        change = 0.0
        if self.looks_back:
            change = g - (problem.grad(s.previous) + self.weight_decay * s.previous)
        c = 20.0 * (1 + self.tau) if self.c is None else self.c
        alpha = xp.minimum(self.alpha_max, c * self.mu(t - 1) ** (1 + self.tau))
        alpha = xp.where(t == 1, 1.0, alpha)
        d = alpha * g + (1 - alpha) * (s.d + change if self.tau else s.d)
        metric, memory = self.metric(xp, x, s, g, change)
        z = problem.project(x - self.lr * d / metric, metric)
        state = State(d=d, **memory, **(dict(previous=x) if self.looks_back else {}))
        return x + self.mu(t) * (z - x), state

    def metric(
        self, xp: Namespace, x: Array, s: State, g: Array, change: Array
    ) -> tuple[Array, dict[str, Array]]:
        """The diagonal of H, and the state behind it."""
        if self.case == 1:
            v = self.beta2 * s.v + (1 - self.beta2) * g**2
            return xp.sqrt(v) + self.eps, dict(v=v)
        if self.case == 2:
            b = self.beta2 * s.b + (1 - self.beta2) * xp.norm(g)
            return b + self.eps, dict(b=b)
        if self.case == 3:
            dx = x - s.previous
            b = xp.where(xp.dot(dx, dx) > 0, xp.abs(xp.dot(change, dx)) / xp.dot(dx, dx), s.b)
            return b + self.eps, dict(b=b)
        u = self.beta1 * s.u + (1 - self.beta1) * g
        v = self.beta2 * s.v + (1 - self.beta2) * (g - u) ** 2
        return xp.sqrt(v) + self.eps, dict(u=u, v=v)
