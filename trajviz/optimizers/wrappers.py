"""Rules that go around any other, which `inner=` names."""

from trajviz.optimizers.adam import Adam
from trajviz.optimizers.classical import SGDM
from trajviz.optimizers.oracle import Gradient, Oracle
from trajviz.optimizers.rule import Count, NonNegative, Share, State, Step
from trajviz.optimizers.wrapper import Wrapper
from trajviz.tracing import Array, Namespace


class SAM(Wrapper):
    """Foret et al. 2021, around sgdm or any `inner` rule. Twice the evaluations, on one sample.

        x <- a step of the inner rule, whose gradient at p is grad(p + rho*g/||g||), g = grad(p)

    The same as optax's. There is no offset where g is zero.
    """

    wraps = SGDM
    rho: NonNegative = 0.05

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        def uphill(grad: Gradient, point: Array) -> Array:
            g = grad(point)
            return grad(point + xp.where(xp.norm(g) == 0, 0.0, self.rho / xp.norm(g)) * g)

        return self.inner.step(xp, x, s, t, problem.altered(uphill))


class Lookahead(Wrapper):
    """Zhang, Lucas, Hinton & Ba 2019, around adam or any `inner` rule.

        x <- a step of the inner rule
        every k steps:  z <- z + alpha*(x - z);  x <- z

    z starts at x0 and the inner state is never reset, as in pytorch-optimizer. timm and
    torch-optimizer first set z after some steps.
    """

    wraps = Adam
    k: Count = 5
    alpha: Share = 0.5

    def init(self, xp: Namespace, x: Array) -> State:
        return State(inner=self.inner.init(xp, x), slow=x)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        fast, inner = self.inner.step(xp, x, s.inner, t, problem)
        due = t % self.k == 0
        slow = xp.where(due, s.slow + self.alpha * (fast - s.slow), s.slow)
        return xp.where(due, slow, fast), State(inner=inner, slow=slow)


class Cautious(Wrapper):
    """Liang, Chen, Liu & Liu 2024, around adam or any `inner` rule.

        u = x - (a step of the inner rule);  mask = 1 where u*g > 0, else 0
        x <- x - u*mask * size / (sum(mask) + 1)

    The same as pytorch-optimizer's `cautious`, but the mask covers the whole step, decoupled
    weight decay too, and the sum is over all weights, where theirs is by tensor.
    """

    wraps = Adam

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        moved, s = self.inner.step(xp, x, s, t, problem)
        mask = xp.where((x - moved) * problem.grad(x) > 0, 1.0, 0.0)
        return x + (moved - x) * mask * (xp.size / (xp.sum(mask) + 1)), s
