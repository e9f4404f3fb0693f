"""Rules that keep a whole matrix. They run on surfaces only."""

from trajviz.optimizers import line_search
from trajviz.optimizers.adam import Adam
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import Decay, Fraction, Positive, Rule, State, Step
from trajviz.tracing import Array, Namespace


class BFGS(Rule):
    """Broyden, Fletcher, Goldfarb and Shanno 1970. There is nothing to tune.

        s = the last step;  y = the change in g over it;  V = I - s y^T / <s,y>
        H <- V H V^T + s s^T / <s,y>,  from I, and only where <s,y> > 0
        x <- x - a*H g,  where a meets the strong Wolfe conditions with c1 and c2

    The update is scipy's. The first trial is a = 1, but at step 1 no longer than a unit. Like
    torch's LBFGS it evaluates again at the start of each step, since the noise may have changed.
    """

    tuned = None
    c1: Fraction = 1e-4
    c2: Fraction = 0.9

    def init(self, xp: Namespace, x: Array) -> State:
        return State(H=xp.eye(), previous=x, g=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        dx, dg = x - s.previous, g - s.g
        curvature = xp.dot(dx, dg)
        v = xp.eye() - xp.outer(dx, dg) / curvature
        updated = xp.matmul(xp.matmul(v, s.H), xp.transpose(v)) + xp.outer(dx, dx) / curvature
        inverse = xp.where(curvature > 1e-300, updated, s.H)
        d = -xp.matvec(inverse, g)
        first = xp.where(t == 1, 1 / xp.maximum(xp.norm(d), 1.0), 1.0)
        length = line_search.strong_wolfe(xp, problem, x, d, first, self.c1, self.c2)
        return x + length * d, State(H=inverse, previous=x, g=g)


class FullAdagrad(Rule, title="Full AdaGrad"):
    """Duchi, Hazan & Singer 2011, with the full matrix.

        G <- G + g g^T
        x <- x - lr * (G^(1/2) + eps*I)^-1 g

    Unlike AdaGrad, it takes the same path however the axes are turned.
    """

    lr: Positive = 1e-2
    eps: Positive = 1e-8

    def init(self, xp: Namespace, x: Array) -> State:
        return State(G=xp.zeros_like(xp.eye()))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        total = s.G + xp.outer(g, g)
        values, q = xp.eigh(total)
        turned = xp.matvec(xp.transpose(q), g)
        # No eigenvalue is below the latest gradient's share, but rounding may put one there.
        roots = xp.sqrt(xp.maximum(values, turned**2))
        return x - self.lr * xp.matvec(q, turned / (roots + self.eps)), State(G=total)


class SOAP(Adam):
    """Vyas et al. 2024: Adam in the eigenbasis of the gradients' second moment.

        L <- shampoo_beta*L + (1-shampoo_beta) * g g^T;  Q = its eigenvectors
        m <- beta1*m + (1-beta1)*g
        v <- beta2*v + (1-beta2)*(Q^T g)^2
        x <- (1 - lr*weight_decay)*x - lr * Q (Q^T m/c1) / (sqrt(v/c2) + eps)

    The point is one column, and Q is exact and includes the present gradient. The authors' code
    updates Q after the step, by one round of power iteration every ten steps.
    """

    lr: Positive = 3e-3
    beta1: Decay = 0.95
    beta2: Decay = 0.95
    shampoo_beta: Decay = 0.95

    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x), L=xp.zeros_like(xp.eye()))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x)
        moment = self.shampoo_beta * s.L + (1 - self.shampoo_beta) * xp.outer(g, g)
        q = xp.eigh(moment)[1]
        m = self.beta1 * s.m + (1 - self.beta1) * g
        v = self.beta2 * s.v + (1 - self.beta2) * xp.matvec(xp.transpose(q), g) ** 2
        direction = xp.matvec(q, self.direction(xp, xp.matvec(xp.transpose(q), m), v, t))
        return (1 - self.lr * self.weight_decay) * x - self.lr * direction, State(
            m=m, v=v, L=moment
        )
