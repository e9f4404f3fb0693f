"""Values, random numbers, loops, matrices and wrappers, and the rules that are made of them."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import integrate, linalg, optimize, sparse

import trajviz
from tests.support import MY_RULE, lines_by_label, path_of, task_on
from trajviz import InputError, Rule
from trajviz.optimizers import SGDM, Lookahead, Sophia, line_search, specs
from trajviz.tracing import NUMPY, Batched

BOOTH = np.array([[10.0, 8], [8, 10]]), np.array([34.0, 38])
"""Its gradient is A x - b."""


def gradient_of(name):
    return trajviz.surface(name).function.gradient


def test_matrices_agree_with_numpy():
    rng, xp = np.random.default_rng(0), Batched(200)
    a, b, v = rng.normal(size=(200, 2, 2)), rng.normal(size=(200, 2, 2)), rng.normal(size=(200, 2))
    s = a @ a.mT * 10.0 ** rng.integers(-30, 30, (200, 1, 1))
    s[:3] = np.eye(2), np.diag([2, 1]), np.diag([1, 2])
    own_a, own_b, own_s, own_v = (np.moveaxis(array, 0, -1) for array in (a, b, s, v))
    values, vectors = (np.moveaxis(part, -1, 0) for part in xp.eigh(own_s))
    np.testing.assert_allclose(values, np.linalg.eigvalsh(s), 1e-8)
    np.testing.assert_allclose(abs(vectors), abs(np.linalg.eigh(s)[1]), atol=1e-12)
    for ours, theirs in [
        (xp.matmul(own_a, xp.transpose(own_b)), a @ b.mT),
        (xp.matvec(own_a, own_v), (a @ v[..., None])[..., 0]),
        (xp.solve(own_a, own_v), np.linalg.solve(a, v[..., None])[..., 0]),
        (xp.outer(own_v, own_a[0]) + xp.eye(), v[:, :, None] * a[:, :1] + np.eye(2)),
        (xp.matrix_power(own_s, -0.25), [linalg.fractional_matrix_power(m, -0.25) for m in s]),
    ]:
        np.testing.assert_allclose(np.moveaxis(ours, -1, 0), theirs, 1e-7, 1e-30)


def test_a_line_search_pays_for_each_trial():
    # On x^2 + y^2, the lengths 8, 4, 2 and 1 fail, and 0.5 lands on the minimum.
    (runs,) = paths = trajviz.run("sphere", "armijo:lr=8", steps=50)
    assert runs.costed_outcome == "reached at step 1 (6 evaluations)"
    assert paths.records()[0]["evaluations"][:3] == [0, 6, 8]
    (result,) = trajviz.compare("armijo:lr=8", on="sphere", steps=50, starts=9).results[0]
    assert set(result.evaluations) == {6} and set(result.scores) == {88}


def test_the_figure_says_that_costs_differ():
    figure = trajviz.plot("rosenbrock", "bfgs", "adam:lr=0.1", steps=100, until=1000)
    chart, (bfgs, adam) = figure.axes[1], figure.report
    curves = lines_by_label(chart)
    assert chart.get_xlabel() == "evaluations"
    np.testing.assert_array_equal(curves["BFGS"].get_xdata(), bfgs.trajectories[0].spent)
    np.testing.assert_array_equal(curves["Adam"].get_xdata(), np.arange(101))
    texts = [text.get_text() for text in figure.findobj(lambda a: hasattr(a, "get_text"))]
    assert any(f"({bfgs.evaluations} evaluations)" in text for text in texts)
    assert bfgs.evaluations > 2 * bfgs.trajectories[0].at and not adam.costly
    assert trajviz.plot("booth", "adam:lr=0.1", steps=9).axes[1].get_xlabel() == "step"


@pytest.mark.parametrize("surface", ["rosenbrock", "beale", "himmelblau"])
def test_lengths_meet_the_strong_wolfe_conditions(surface):
    task, xp = task_on(surface), Batched(300)
    function, rng = task.surface.function, np.random.default_rng(0)
    x = task.surface.view.at(rng.random((2, 300)))
    g, first = function.gradient(x), 10 ** rng.uniform(-8, 1, 300)
    with np.errstate(all="ignore"):
        length = line_search.strong_wolfe(xp, task.oracle(NUMPY), x, -g, first, 1e-4, 0.1)
    there, slope = x - length * g, xp.dot(g, g)
    assert (function.value(there) <= function.value(x) - 1e-4 * length * slope).all()
    assert (abs(xp.dot(function.gradient(there), g)) <= 0.1 * slope).all()


@pytest.mark.parametrize("name", ["conjugate-gradient", "bfgs"])
def test_exact_searches_take_the_steps_of_linear_conjugate_gradients(name):
    iterates = [np.array([-7, 9.0])]
    sparse.linalg.cg(*BOOTH, iterates[0], callback=lambda x: iterates.append(x.copy()))
    path = path_of("booth", f"{name}:c1=1e-12,c2=1e-10", start=(-7, 9), steps=2)
    np.testing.assert_allclose(path, iterates, atol=1e-7)


def test_bfgs_steps_along_scipys_inverse_hessian():
    path, gradient = path_of("rosenbrock", "bfgs", steps=15), gradient_of("rosenbrock")
    update = optimize.BFGS(init_scale=1.0)
    update.initialize(2, "inv_hess")
    for x, following in itertools.pairwise(path):
        direction, step = -update.dot(gradient(x)), following - x
        np.testing.assert_allclose(
            step / linalg.norm(step), direction / linalg.norm(direction), 1e-6
        )
        update.update(step, gradient(following) - gradient(x))


def test_conjugate_gradient_steps_along_polak_ribiere_directions():
    path, gradient = (
        path_of("rosenbrock", "conjugate-gradient", steps=10),
        gradient_of("rosenbrock"),
    )
    d, last = np.zeros(2), np.ones(2)
    for x, step in zip(path, np.diff(path, axis=0), strict=False):
        g = gradient(x)
        d, last = -g + max(0, g @ (g - last) / (last @ last)) * d, g
        d = d if d @ g < 0 else -g
        np.testing.assert_allclose(step / linalg.norm(step), d / linalg.norm(d), 1e-6)


@pytest.mark.parametrize(("form", "power"), [("long", 0), ("short", 1)])
def test_barzilai_borwein_rates_are_inverse_rayleigh_quotients(form, power):
    a, b = BOOTH
    path = path_of("booth", f"barzilai-borwein:lr=0.01,form={form}", steps=4)
    gradients, rate = path @ a - b, 0.01
    for g, step in zip(gradients, np.diff(path, axis=0), strict=False):
        np.testing.assert_allclose(step, -rate * g, 1e-7)
        weighted = g @ np.linalg.matrix_power(a, power)
        rate = weighted @ g / (weighted @ a @ g)


def test_polyak_halves_the_distance_on_a_sphere_whatever_its_height():
    path = path_of("x^2 + y^2 + 7", "polyak", start=(3, 4), steps=5)
    np.testing.assert_allclose(path, np.outer(0.5 ** np.arange(6), (3, 4)))


@pytest.mark.parametrize("surface", ["beale", "rosenbrock", "saddle", "goldstein-price"])
@pytest.mark.parametrize(("tolerance", "within"), [(1e-5, 1e-3), (1e-8, 1e-5)])
def test_gradient_flow_follows_the_ode(surface, tolerance, within):
    task = task_on(surface)
    rule, x = (
        specs.resolve([f"gradient-flow:tolerance={tolerance}"])[0].rule,
        np.array(task.surface.start),
    )
    state, times, points = rule.init(NUMPY, x), [], []
    for t in range(1, 400):
        with np.errstate(all="ignore"):
            x, state = rule.step(NUMPY, x, state, np.float64(t), task.oracle())
        times, points = [*times, float(state.time)], [*points, x]
    exact = integrate.solve_ivp(
        lambda _, p: -task.surface.function.gradient(p),
        (0, min(times[-1], 1e4)),
        task.surface.start,
        "LSODA",
        dense_output=True,
        rtol=1e-11,
        atol=1e-13,
    ).sol(np.minimum(times, 1e4))
    assert abs(exact.T - points).max() < within < linalg.norm(x - task.surface.start) / 100


def test_full_adagrad_agrees_with_scipys_matrix_root():
    gradient, path, total = gradient_of("beale"), [np.array([1.0, 1.5])], 0
    for _ in range(30):
        total = total + np.outer(*2 * [gradient(path[-1])])
        root = linalg.sqrtm(total + 1e-12 * np.eye(2)).real + 1e-3 * np.eye(2)
        path.append(path[-1] - 0.3 * linalg.solve(root, gradient(path[-1])))
    ours = path_of("beale", "full-adagrad:lr=0.3,eps=1e-3", start=(1, 1.5), steps=30)
    np.testing.assert_allclose(ours, path, atol=1e-7)


def test_soap_is_adam_in_lapacks_eigenbasis():
    gradient, x = gradient_of("beale"), np.array([1.0, 1.5])
    moment = m = v = 0
    for t in range(1, 31):
        g = gradient(x)
        moment, m = 0.7 * moment + 0.3 * np.outer(g, g), 0.95 * m + 0.05 * g
        q = linalg.eigh(moment)[1]
        v = 0.95 * v + 0.05 * (g @ q) ** 2
        x = x - 0.05 * q @ ((m @ q) / (1 - 0.95**t) / (np.sqrt(v / (1 - 0.95**t)) + 1e-4))
    ours = path_of("beale", "soap:lr=0.05,eps=1e-4,shampoo_beta=0.7", start=(1, 1.5), steps=30)
    np.testing.assert_allclose(ours[-1], x, atol=1e-9)


def test_langevin_has_the_stationary_variance_of_its_recurrence():
    (runs,) = trajviz.run("x^2 + 4y^2", "langevin:lr=0.1,temperature=0.5", seeds=200, steps=300)
    late = np.vstack([trajectory.points[100:] for trajectory in runs.trajectories])
    curvature = np.array([2, 8])
    np.testing.assert_allclose(late.var(axis=0), 0.5 / (curvature * (1 - 0.05 * curvature)), 0.03)
    assert abs(np.corrcoef(late.T)[0, 1]) < 0.02


def test_a_rules_random_numbers_are_independent_of_the_noise_and_leave_it_alone():
    class Twice(Rule):
        tuned = None

        def step(self, xp, x, s, t, problem):
            return xp.point(problem.normal()[0], problem.normal()[0]), s

    options = dict(noise=1, steps=900, start=(0, 0))
    np.testing.assert_array_equal(
        *(path_of("sphere", s, **options) for s in ("sgd", "langevin:temperature=0"))
    )
    own, noise = path_of("sphere", Twice, **options), path_of("sphere", "sgd:lr=0.5", **options)
    np.testing.assert_allclose(np.corrcoef(np.c_[own, noise].T), np.eye(4), atol=0.12)
    np.testing.assert_array_equal(own, path_of("sphere", Twice, steps=900, start=(0, 0)))


def test_rules_with_nothing_to_tune_say_so():
    assert "Nothing to tune in BFGS, Polyak." in trajviz.run("booth", "bfgs", "polyak").method()
    with pytest.raises(InputError, match="BFGS does not have lr"):
        trajviz.sensitivity("booth", "bfgs")


@pytest.mark.parametrize(
    ("call", "says"),
    [
        ("problem.loop(lambda a: (a * x, t > 1), 1.0, 5)", "must start as one"),
        ("problem.loop(lambda a: a * 2, 1.0, 5)", "whether it is done"),
        ("problem.loop(lambda a: (a, t > 1), 1.0, self.lr)", "plain whole number"),
        ("problem.loop(lambda a: (problem.normal(), t > 1), x, 5)", "before a loop"),
        ("problem.gradient(x)", "did you mean 'grad'"),
        ("xp.outer(x, x)", "a point first, not a matrix"),
    ],
)
def test_misuse_is_explained(call, says, tmp_path):
    (tmp_path / "rule.py").write_text(MY_RULE.replace("problem.grad(x)", call))
    with pytest.raises(InputError, match=rf"rule.py, line 1[23].*{says}"):
        trajviz.run("booth", f"{tmp_path}/rule.py")


class TestWrappers:
    def test_a_wrapper_that_does_nothing_leaves_any_rule_as_it_is(self):
        for inner in "prodigy", "bfgs", "langevin", "storm", "super-adam:tau=1", "sophia":
            bare = path_of("beale", inner, steps=20)
            for wrapper in "lookahead:k=1,alpha=1", "sam:rho=0":
                wrapped = path_of("beale", f'{wrapper},inner="{inner}"', steps=20)
                np.testing.assert_allclose(wrapped, bare, atol=1e-7, err_msg=f"{wrapper} {inner}")

    def test_names_that_clash_are_kept_apart(self):
        rule = Lookahead(Sophia(k=3, lr=0.2), k=7)
        assert (rule.k, rule.inner_k, rule.inner.k, rule.inner.lr) == (7, 3, 3, 0.2)
        twice = path_of("sphere", Lookahead(Lookahead(SGDM(lr=0.5, momentum=0), k=1), k=2), steps=2)
        np.testing.assert_allclose(twice[1:] / twice[0], [[0.5, 0.5], [0.625, 0.625]])

    def test_inner_parameters_are_tuned_and_a_subclass_sets_their_defaults(self):
        (row,) = trajviz.compare("lookahead:inner=sgdm", on="ravine", steps=50, starts=20).records()
        assert row["optimizer"] == "lookahead(sgdm)" and "momentum=" in row["settings"]

        class Calm(Lookahead):
            beta1 = 0.5

        assert Calm().inner.beta1 == 0.5 and Calm.parameters.keys() == Lookahead.parameters.keys()

    def test_an_inner_rule_from_a_file_is_code_and_survives_saving(self, cli, tmp_path):
        (tmp_path / "mine.py").write_text(MY_RULE)
        first = cli("plot", "booth", "sam:inner=mine.py:MyRule,beta=0.5", "-o", "a.svg")
        assert "SAM(MyRule) (beta=0.5)" in first.out
        assert "--allow-code" in cli("render", "a.svg").err
        assert cli("render", "a.svg", "--allow-code").out == first.out
        paths = trajviz.run("booth", f"sam:inner={tmp_path}/mine.py:MyRule", steps=5)
        assert pickle.loads(pickle.dumps(paths)).table() == paths.table()
        assert str(tmp_path) not in paths.recipe


def test_a_groups_rate_and_question_pass_over_rules_that_have_none(monkeypatch):
    monkeypatch.setitem(specs.GROUPS, "mixed", ("sgd", "bfgs"))
    assert [o.rate for o in specs.resolve(["mixed:lr=0.5"])] == [0.5, None]
    assert trajviz.sensitivity("booth", "mixed", grid=3, steps=5).labels == ["SGD"]
