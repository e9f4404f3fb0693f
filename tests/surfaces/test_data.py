"""The mean over rows as a surface, and its minibatches."""

from functools import partial
from itertools import islice

import numpy as np
import pytest

import trajviz
from tests.support import path_of, task_on
from trajviz import InputError, Rule, State
from trajviz.engine import minibatches
from trajviz.optimizers import specs
from trajviz.tracing import NUMPY

LOSS = "(w*size + b - price)^2"
REDDI = dict(data={"c": [3, -1, -1]}, box=(-1, 1, -1, 1), start=(0, 0), batch_size=1)


def houses(count):
    rng = np.random.default_rng(count)
    size = rng.uniform(-1, 2, count)
    return {"size": size, "price": 2 * size + 1 + 0.5 * rng.standard_normal(count)}


def gradient(data, point, rows=slice(None)):
    size, price = data["size"][rows], data["price"][rows]
    error = point[0] * size + point[1] - price
    return 2 * np.array([np.mean(error * size), np.mean(error)])


def saved(data, path):
    np.savetxt(path, np.c_[data["size"], data["price"]], delimiter=",", header="size,price")
    return path


@pytest.mark.parametrize("count", [2, 17, 33, 1000, 6001])
def test_the_surface_is_least_squares(count):
    data = houses(count)
    surface, size = trajviz.surface(LOSS, data=data), data["size"]
    np.testing.assert_allclose(surface.minima, [np.polyfit(size, data["price"], 1)], atol=1e-6)
    function, point = surface.function, (0.3, -2.0)
    assert function.value(point) == pytest.approx(np.mean((0.3 * size - 2 - data["price"]) ** 2))
    np.testing.assert_allclose(function.gradient(point), gradient(data, point))
    np.testing.assert_allclose(function.hessian(point), [2 * np.mean(size**k) for k in (2, 1, 0)])


def test_each_epoch_is_a_new_shuffle_of_all_rows():
    drawn = np.array([*islice(minibatches.rows([0, 1], 10, 4, 600), 600)])
    epochs = drawn.transpose(1, 3, 0, 2).reshape(4, -1, 10)
    assert (np.sort(epochs) == np.arange(10)).all()
    assert len({tuple(epoch) for epoch in epochs.reshape(-1, 10)}) > 950


@pytest.mark.parametrize(("count", "size"), [(10, 4), (5000, 8), (3000, 2000)])
def test_a_seeds_rows_depend_on_neither_the_steps_nor_the_other_seeds(count, size):
    short = np.array([*islice(minibatches.rows([7], count, size, 5), 5)])
    long = np.array([*islice(minibatches.rows([3, 7], count, size, 300), 5)])
    assert (short[..., 0] == long[..., 1]).all()


def test_the_minibatch_gradients_of_an_epoch_average_to_the_full_one():
    data, point = houses(40), np.array([0.3, -2.0])
    task = task_on(LOSS, data=data, batch_size=8)
    parts = [task.oracle(rows=r).grad(point) for r in islice(minibatches.rows([0], 40, 8, 5), 5)]
    assert np.std(parts, axis=0).min() > 0.1
    np.testing.assert_allclose(np.mean(parts, axis=0), gradient(data, point))


def test_every_optimizer_and_both_evaluations_of_a_step_see_the_same_rows():
    class Twice(Rule):
        lr = 0.1

        def step(self, xp, x, s, t, problem):
            # On one set of rows the gradient is affine, so this mean is the gradient at x.
            return x - self.lr * (problem.grad(x + 1) + problem.grad(x - 1)) / 2, State()

    def plain(x, grad, state, lr):
        return x - lr * grad

    data, expected = houses(50), [np.array([0.0, 0.0])]
    for rows in islice(minibatches.rows([4], 50, 8, 30), 30):
        expected.append(expected[-1] - 0.1 * gradient(data, expected[-1], rows[0, :, 0]))
    options = dict(data=data, batch_size=8, seed=3, seeds=2, start=(0, 0), steps=30, tune="off")
    for runs in trajviz.run(LOSS, "sgd:lr=0.1", Twice, partial(plain, lr=0.1), **options):
        np.testing.assert_allclose(runs.trajectories[1].points, expected, atol=1e-12)


def test_a_batch_of_all_rows_is_the_full_gradient():
    paths = (path_of(LOSS, "adam", data=houses(9), batch_size=size) for size in (None, 9, 50))
    assert len({path.tobytes() for path in paths}) == 1


def estimate_error(optimizer, *, same_rows=True):
    """The mean squared distance of a rule's direction d from the true gradient, and a batch's."""
    data, x, errors = houses(200), np.array([-6.0, 8.0]), []
    task, rule = task_on(LOSS, data=data, batch_size=2), specs.resolve([optimizer])[0].rule
    state = rule.init(NUMPY, x.copy())
    for t, rows in enumerate(islice(minibatches.rows([0], 200, 2, 600), 600), 1):
        true, oracle = gradient(data, x), task.oracle(rows=rows)
        sampled = oracle.grad(x)
        if not same_rows:
            oracle.grad = partial(_other_rows_elsewhere, oracle, x, sampled)
        x, state = rule.step(NUMPY, x, state, np.float64(t), oracle)
        errors.append([np.sum((g - true) ** 2) for g in (state.d, sampled)])
    return np.mean(errors[100:], axis=0)


def _other_rows_elsewhere(oracle, x, sampled, point):
    return sampled if point is x else oracle.resample(point)


def test_storm_and_super_adam_with_tau_1_reduce_variance():
    for optimizer in ("storm:lr=0.3,c=100", "super-adam:lr=0.1,tau=1,c=2"):
        estimate, sampled = estimate_error(optimizer)
        assert estimate < sampled / 10
        assert estimate_error(optimizer, same_rows=False)[0] > 10 * estimate


def test_reddis_rows_send_adam_to_the_wrong_end_and_amsgrad_to_the_right_one():
    settings = ":lr=0.5,beta1=0,beta2=0.1"
    adam, amsgrad = trajviz.run(
        "c*x + y^2",
        f"adam{settings}",
        f"amsgrad{settings}",
        schedule="inverse-sqrt",
        steps=5000,
        **REDDI,
    )
    assert adam.points[-100:, 0].min() > 0.9 and amsgrad.points[-100:, 0].max() < -0.9


def test_a_data_frame_a_mapping_and_a_file_give_one_path(tmp_path):
    class Frame:
        columns = ("Town", "Price", "Size")

        def __getitem__(self, name):
            return data.get(name.lower(), 12 * ["Ulm"])

    data = houses(12)
    kinds = data, Frame(), saved(data, tmp_path / "houses.csv")
    assert len({path_of(LOSS, "adam", data=kind, batch_size=3).tobytes() for kind in kinds}) == 1


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffHouses of 2026\r\n\r\nTown;Size (m);PRICE\r\nUlm;1;3,5\r\n;;\r\nBad Ems;2;5,5\r\n",
        'size\tprice\tnote\n1\t3.5\t\n2\t5.5\t"a, b"\n',
        '"","size","price"\n"1",1,3.5\n"2",2,5.5\n',
    ],
)
def test_tables_read_as_people_save_them(text, tmp_path):
    (tmp_path / "houses.csv").write_bytes(text.encode())
    (minimum,) = trajviz.surface(LOSS, data=tmp_path / "houses.csv").minima
    assert minimum == pytest.approx((2, 1.5), abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "content", "says"),
    [
        (LOSS, b"size,price\n1,2\n2,\n", "line 3: column price holds nothing"),
        (LOSS, b"size,price\n1,2\n2,nan\n", "line 3.*not a finite"),
        (LOSS, b"size,price\n1,2\nTotal,2\n", "line 3.*'Total'"),
        (LOSS, b"town,size,price\nUlm,1,2\nHof,2,2\nTotal,3,4\n", "line 4 looks like a summary"),
        ("(w*size - prise)^2", b"size,price\n1,2\n", "did you mean 'price'"),
        (LOSS, b"size,cost\n1,2\n", "two variables.*the columns are size and cost"),
        (LOSS, b"size,price,Price\n1,2,3\n", "2 columns named price"),
        (LOSS, b"1,2\n3,4\n", "names its columns"),
        (LOSS, "size,price\n1,2\n".encode("utf-16"), "not UTF-8"),
        ("beale", b"size,price\n1,2\n", "uses none of the data"),
    ],
)
def test_doubtful_data_names_the_cause(formula, content, says, tmp_path):
    (tmp_path / "houses.csv").write_bytes(content)
    with pytest.raises(InputError, match=says):
        trajviz.run(formula, data=tmp_path / "houses.csv")


def test_limits_and_options_that_need_data():
    with pytest.raises(InputError, match="needs data"):
        trajviz.run("beale", batch_size=4)
    with pytest.raises(InputError, match="1 to 1,000,000"):
        trajviz.run(LOSS, data=houses(1_000_001))
    with pytest.raises(InputError, match="differ in length"):
        trajviz.run(LOSS, data={"size": [1, 2], "price": [1]})


@pytest.mark.parametrize(
    "command",
    [
        ("plot", LOSS, "-o", "figs/a.png"),
        ("animate", LOSS, "--frames", 3, "--dpi", 50, "-o", "a.gif"),
        ("compare", "--on", LOSS, "--starts", 16),
        ("basins", LOSS, "--grid", 4, "-o", "a.npz"),
        ("sensitivity", LOSS, "--grid", 5, "-o", "a.csv"),
        ("explore", LOSS, "-o", "a.html"),
    ],
    ids=lambda command: command[0],
)
def test_every_command_takes_data_and_its_recipe_finds_it(command, cli, tmp_path, monkeypatch):
    saved(houses(40), "houses.csv")
    (tmp_path / "figs").mkdir()
    options = "--data", "houses.csv", "--batch-size", 8, "--steps", 30
    first = cli(*command, "sgd", *options, "--save-experiment", "figs/a.toml")
    assert first.status == 0, first.err
    monkeypatch.chdir("figs")
    again = cli("render", "a.toml")
    assert again.out == first.out and "warning" not in again.err


def test_changed_rows_are_tuned_again(cli):
    saved(houses(40), "houses.csv")
    cli("run", LOSS, "sgd", "--data", "houses.csv", "--save-experiment", "a.toml")
    saved(houses(41), "houses.csv")
    assert "tuned again" in cli("render", "a.toml").err


def test_a_figure_never_holds_the_rows_and_an_experiment_file_does(tmp_path):
    data = {"size": [1.0, 2.0, 3.0], "price": [3.14159, 5.0, 7.5], "owner": ["Ann", "Bo", "Cy"]}
    paths = trajviz.plot(LOSS, "adam", data=data, output=tmp_path / "a.svg").report
    assert "3.14159" not in (tmp_path / "a.svg").read_text()
    with pytest.raises(InputError, match="does not hold its data"):
        trajviz.render(tmp_path / "a.svg")
    assert repr(trajviz.render(tmp_path / "a.svg", data=data)) == repr(paths)
    paths.save(tmp_path / "a.toml")
    assert "Ann" not in (tmp_path / "a.toml").read_text()
    assert repr(trajviz.render(tmp_path / "a.toml")) == repr(paths)


def test_columns_in_their_own_units_get_a_fitting_view_and_advice_that_works():
    height = np.linspace(150, 190, 21)
    data = dict(height=height, weight=0.8 * height - 68)
    with pytest.warns(trajviz.errors.Caution, match="condition number of 6e6") as caught:
        raw = trajviz.run("(w*height + b - weight)^2", "sgdm", data=data)
    assert raw.task.surface.view == pytest.approx((-1.2, 1.2, -100, 100))
    scaled = str(caught[0].message).partition("as in ")[2]
    assert scaled == "(height - 170)/12"
    again = trajviz.run(f"(w*{scaled} + b - weight)^2", "sgdm", data=data)
    assert again[0].outcome_text.startswith("reached") and "reached" not in raw[0].outcome_text
