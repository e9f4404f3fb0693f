from dataclasses import replace

import numpy as np
import pytest
import scipy.optimize
import sympy

import trajviz
from tests.support import path_of, reference, task_on
from trajviz import InputError
from trajviz.surfaces import Expression, catalogue
from trajviz.surfaces.minima import Minima

BOWL = 'formula = "(x - 1)^2 + y^2"\ndomain = [-3, 3, -3, 3]\nminima = [[1, 0]]\n'


def minima_of(task):
    return Minima.of(task.surface, task.constraint, task.tolerance)


@pytest.mark.parametrize("entry", reference("surfaces.json"), ids=lambda entry: entry["name"])
def test_the_catalogue_holds_each_benchmark_under_its_full_name(entry):
    surface = trajviz.surface(entry["name"].upper())
    x, y = points = surface.domain.cells(7)
    expected = eval(entry["expression"], {**vars(np), "x": x, "y": y})
    np.testing.assert_allclose(surface.function.value(points), expected, rtol=1e-11, atol=1e-12)
    assert np.array_equal(surface.minima, entry["minima"])
    assert list(surface.domain) == np.ravel(entry["domain"]).tolist()


@pytest.mark.parametrize("name", catalogue.names())
def test_stated_minima_are_global(name):
    surface = trajviz.surface(name)
    value, bounds = surface.function.value, np.reshape(surface.domain, (2, 2))
    np.testing.assert_allclose(value(np.transpose(surface.minima)), surface.minimum, atol=1e-11)
    assert value(surface.domain.grid(401)).min() >= surface.minimum - 1e-11
    polished = scipy.optimize.minimize(value, surface.minima[0], method="Powell", bounds=bounds)
    assert polished.fun >= surface.minimum - 1e-9
    assert surface.view.holds(surface.start) and surface.domain.holds(surface.start)


@pytest.mark.parametrize("name", catalogue.names())
def test_derivatives_match_differences_and_the_whole_formula_in_sympy(name):
    surface = trajviz.surface(name)
    function, points = surface.function, surface.view.at(np.random.default_rng(1).random((2, 5)))
    h = 1e-7 * surface.view.size
    nudges = h * np.eye(2)[:, :, None]
    slopes = [(function.value(points + n) - function.value(points - n)) / (2 * h) for n in nudges]
    np.testing.assert_allclose(function.gradient(points), slopes, rtol=1e-5, atol=1e-6)
    bends = [
        (function.gradient(points + n) - function.gradient(points - n)) / (2 * h) for n in nudges
    ]
    expected = [bends[0][0], bends[0][1], bends[1][1]]
    np.testing.assert_allclose(function.hessian(points), expected, rtol=1e-4, atol=1e-5)
    x, y = sympy.symbols("x y", real=True)
    names = dict(zip(function.variables, (x, y), strict=True), e=sympy.E)
    names["sigmoid"] = lambda a: 1 / (1 + sympy.exp(-a))
    names["softplus"] = lambda a: sympy.log(1 + sympy.exp(a))
    data = catalogue.entry(name).data or {"unused": [0]}
    rows = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    whole = sum(sympy.sympify(surface.formula, names | row) for row in rows) / len(rows)
    exact = [float(whole.diff(v).subs({x: points[0, 0], y: points[1, 0]})) for v in (x, y)]
    np.testing.assert_allclose(function.gradient(points[:, 0]), exact, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("formula", "minimum"),
    [
        ("(1-x)^2 + 100(y-x^2)^2", (1, 1)),
        ("(x-100)^2 + (y+30)^2", (100, -30)),
        ("|x-1| + 2|y+0.5|", (1, -0.5)),
        ("x - log(x) + y^2", (1, 0)),
        ("1e-9((x-1)^2 + y^2)", (1, 0)),
        ("(w+b-300)^2+(2w+b-500)^2", (200, 100)),
    ],
)
def test_a_typed_formula_gets_a_view_around_its_minimum_and_a_usable_start(formula, minimum):
    surface = trajviz.surface(formula)
    np.testing.assert_allclose(surface.minima, [minimum], atol=1e-6)
    assert surface.view.holds(minimum) and surface.view.size < 4 * max(2, *np.abs(minimum))
    assert np.abs(surface.function.gradient(surface.start)).max() > 0
    assert "global" not in repr(trajviz.run(formula, "adam"))


@pytest.mark.parametrize("name", catalogue.names())
def test_the_groups_that_a_surface_is_in_are_true_of_it(name):
    surface, groups = trajviz.surface(name), catalogue.entry(name).properties
    function = surface.function
    a, b = surface.domain.at(np.random.default_rng(0).random((2, 2, 20_000))).swapaxes(0, 1)
    convex = function.value((a + b) / 2) <= (function.value(a) + function.value(b)) / 2 + 1e-9
    assert convex.all() == ("convex" in groups)
    with np.errstate(all="ignore"):
        xx, xy, yy = function.hessian(np.array(surface.minima[0]))
    kinked = name in ("ackley", "bukin") or name.startswith("l1-")
    if not kinked and name != "drop-wave":  # Its formula has no Hessian at the origin.
        least, most = np.linalg.eigvalsh([[xx, xy], [xy, yy]])
        assert (most >= 24.99 * least) == ("ill-conditioned" in groups)
    if name != "bukin":  # A search stalls all along its ridge.
        near = replace(surface, domain=surface.view) if name == "bohachevsky" else surface
        assert (len(Minima.of(near, None, 1e-4).points) > 1) == ("multimodal" in groups)
    assert ("nonsmooth" in groups) == (
        kinked or name in ("cross-in-tray", "eggholder", "holder-table")
    )


def test_local_minima_are_found():
    found = minima_of(task_on("goldstein-price"))
    np.testing.assert_allclose(found.values, [3, 30, 84, 840])
    np.testing.assert_allclose(
        found.points, [(0, -1), (-0.6, -0.4), (1.8, 0.2), (1.2, 0.8)], atol=1e-6
    )
    assert len(minima_of(task_on("beale")).points) == 1
    assert len(minima_of(task_on("rastrigin")).points) == 11 * 11
    boxed = minima_of(task_on("beale", box=(-4.5, 4.5, -4.5, 4.5)))
    np.testing.assert_allclose(boxed.values, [0, 0.762069651, 9.392948309], atol=1e-6)


@pytest.mark.parametrize(
    "text", [BOWL, "\ufeff" + BOWL.replace("\n", "\r\n"), BOWL.replace("formula", "Formula")]
)
def test_a_surface_file_reads_however_it_was_saved(text, tmp_path):
    (tmp_path / "my bowl.TOML").write_bytes(text.encode())
    surface = trajviz.surface(tmp_path / "my bowl.TOML")
    assert (surface.name, surface.minima, surface.known) == ("my bowl", ((1, 0),), True)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (BOWL.replace("[[1, 0]]", "[[2, 0]]"), "not global"),
        (BOWL + "minimum = -1", "f is 0 at the minima"),
        (BOWL.replace("domain", "domian"), "did you mean 'domain'"),
        (BOWL + 'name = "$\\beta$"', "single quotes"),
        (BOWL + 'name = "$\\alpha$"', "single quotes"),
        (BOWL + "start = [nan, 0]", "start must be a number"),
        ("name = 'empty'", "'formula' is missing"),
    ],
)
def test_a_wrong_surface_file_names_the_cause(text, says, tmp_path):
    (tmp_path / "bowl.toml").write_text(text)
    with pytest.raises(InputError, match=says):
        trajviz.surface(tmp_path / "bowl.toml")


def test_published_minima_of_the_surfaces_from_other_fields():
    wells = minima_of(task_on("Müller-Brown"))
    np.testing.assert_allclose(wells.values, [-146.700, -108.167, -80.768], atol=1e-3)
    np.testing.assert_allclose(wells.points[1], (0.623, 0.028), atol=1e-3)
    ((w, b),) = trajviz.surface("linear-regression").minima
    assert (w, b - 9 * w) == pytest.approx((0.5, 3.0), abs=1e-3)
    assert trajviz.surface("logistic-regression").minima[0] == pytest.approx(
        (1.5046, -4.0777), 1e-4
    )


def test_clipping_keeps_a_step_from_being_hurled_off_the_cliff():
    def longest(**options):
        path = path_of("cliff", "sgd:lr=0.3", start=(-2.2, 0.7), **options)
        return np.hypot(*np.diff(path, axis=0).T).max()

    assert longest() > 5 > 0.31 > longest(clip=1)


@pytest.mark.parametrize("x", [-700, -40, -30, -11.1, -10.9, 0, 3, 40, 800])
def test_the_logarithms_of_sigmoid_and_softplus_keep_their_digits(x):
    soft, other = np.logaddexp(0, x), np.logaddexp(0, -x)
    expected = {
        "-log(sigmoid(x))": (other, -np.exp(-soft)),
        "log(softplus(x))": (np.log(soft), np.exp(-other) / soft),
    }
    for formula, pair in expected.items():
        found = Expression(formula).value_and_slopes((x, 0))[:2]
        assert found == pytest.approx(pair, rel=1e-10, abs=1e-15)
