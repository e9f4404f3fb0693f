"""The rules under test: the built-in ones in every structure, and some that a user might write."""

from itertools import product

from trajviz.optimizers import RULES, SAM, Adam, Cautious, Lookahead, Rule, State
from trajviz.tracing.namespace import FUNCTIONS

ON_SURFACES_ONLY = ("sophia", "newton", "gradient-flow", "bfgs", "full-adagrad", "soap")
UNFUSED = ("armijo", "polyak", "conjugate-gradient", "langevin")


def _structures(kind):
    options = {p.name: p.allowed for p in kind.parameters.values() if p.structural}
    return [kind(**dict(zip(options, c, strict=True))) for c in product(*options.values())]


BUILT_IN = [
    r for name, kind in RULES.items() if name not in ON_SURFACES_ONLY for r in _structures(kind)
]


class EveryOperation(Rule):
    lr = 0.01

    def step(self, xp, x, s, t, problem):
        g = problem.grad(x)
        u = 0.5 + 0.25 * xp.tanh(g)
        binary = {"maximum", "minimum", "atan2"}
        unary = FUNCTIONS.keys() - binary - {"where", "pow", "acosh", "floor", "ceil"}
        total = sum(getattr(xp, name)(u) for name in sorted(unary)) + xp.acosh(1 + u)
        total = total + sum(getattr(xp, name)(g, x) for name in sorted(binary))
        total = total + xp.floor(3 * x) + xp.ceil(3 * x) + (-u) % 1.1 + xp.cbrt(-u) + (-u) ** 3
        agree = (g * x > 0) & ~(t == 2) | (x <= -0.1) & (t != 3)
        return x - self.lr * (total * agree + (1 - agree) * 2**u) * g, s


class NestedSums(Rule):
    """A sum in `init`, a sum of a sum, and a state entry that shares the backend's name."""

    lr = 0.01

    def init(self, xp, x):
        return State(radius=xp.norm(x), step=xp.zeros_like(x))

    def step(self, xp, x, s, t, problem):
        g = problem.grad(x)
        centred = g - xp.sum(g) / xp.size
        step = 0.5 * s.step + self.lr * s.radius * centred / xp.norm(centred)
        return x - step, State(radius=0.9 * s.radius, step=step)


class Shifted(Rule):
    """Its first gradient is never at the initial weights."""

    lr = 0.1

    def step(self, xp, x, s, t, problem):
        return x - self.lr * problem.grad(0.9 * x), s


class NormalisedLookAhead(Rule):
    """The point that the parameters hold depends on a sum."""

    lr = 0.1

    def init(self, xp, x):
        return State(m=xp.zeros_like(x))

    def step(self, xp, x, s, t, problem):
        m = 0.5 * s.m + problem.grad(x - 0.1 * s.m / (xp.norm(s.m) + 1e-3))
        return x - self.lr * m, State(m=m)


FUSED = [rule for rule in BUILT_IN if rule.name not in UNFUSED]
USERS = [EveryOperation(), NestedSums(), Shifted(), NormalisedLookAhead()]
USERS += [Lookahead(Lookahead(Shifted, k=2), k=3), SAM(Adam), Cautious(SAM)]
