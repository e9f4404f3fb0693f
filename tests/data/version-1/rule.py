from trajviz import Rule, State


class MyRule(Rule):
    lr = 0.01
    beta = 0.8

    def init(self, xp, x):
        return State(m=xp.zeros_like(x))

    def step(self, xp, x, s, t, problem):
        m = self.beta * s.m + problem.grad(x)
        return x - self.lr * m, State(m=m)
