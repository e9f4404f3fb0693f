"""Several starts, ladders of values, sheets of panels, and what the side panels show."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb

import trajviz
from tests.plotting.test_figures import assert_legible_and_unclipped, legend_texts
from tests.support import lines_by_label, path_of
from trajviz import InputError
from trajviz.plotting import notes

pytestmark = pytest.mark.filterwarnings("error")
STARTS = [(-0.3, 0.6), (-1, -1.2), (9, 9)]


def test_every_start_is_run_with_one_rate_that_suits_them_all(cli, tmp_path):
    words = [word for x, y in STARTS for word in ("--start", f"{x},{y}")]
    assert "3/3 reached" in cli("plot", "himmelblau", "sgd", *words, "-o", "a.png").out
    (runs,) = paths = trajviz.render("a.png")
    drawn = [
        line.get_xydata() for line in paths.figure().axes[0].lines if line.get_label() == "SGD"
    ]
    for start, points in zip(STARTS, drawn, strict=True):
        np.testing.assert_allclose(
            points, path_of("himmelblau", f"sgd:lr={runs.rate}", start=start)
        )
    alone = trajviz.run("himmelblau", "sgd", start=STARTS[0])[0].rate
    assert (
        trajviz.run("himmelblau", f"sgd:lr={alone}", start=STARTS)[0].outcome_text != "3/3 reached"
    )


def test_a_start_that_cannot_arrive_does_not_spoil_the_others():
    (runs,) = trajviz.run("min(x^2 + 3y^2, 9)", "sgd", start=[(0.4, 0.5), (-0.3, 0.6), (4, 4)])
    assert runs.outcome_text == "2/3 reached, 1/3 settled elsewhere"


def test_starts_are_told_apart_in_a_csv_and_other_commands_take_them(cli):
    words = "booth", "sgd", "--start", "1,2", "--start", "3,4"
    cli("run", *words, "-o", "a.csv")
    assert len(trajviz.run("booth", "sgd", overlay="a.csv")) == 3
    assert "2/2 reached" in cli("explore", *words, "-o", "a.html").out
    assert "(1, 2) and (3, 4)" in cli("sensitivity", *words, "--grid", 3).out


def test_a_ladder_runs_each_value_in_a_ramp_of_its_optimizers_colour(tmp_path):
    figure = trajviz.plot(
        "booth", "sgdm", "adam", "sgd:lr=0.02", vary="lr=0.01,0.03,0.1", output=tmp_path / "a.png"
    )
    assert [runs.rate for runs in figure.report] == [0.01, 0.03, 0.1, 0.01, 0.03, 0.1, 0.02]
    colours = np.array(
        [to_rgb(line.get_color()) for line in lines_by_label(figure.axes[0]).values()]
    )
    assert (np.diff(colours[:6].sum(axis=1).reshape(2, 3)) < -0.2).all()
    assert colours[:6].argmax(axis=1).tolist() == [0, 0, 0, 2, 2, 2]
    assert trajviz.render(tmp_path / "a.png").recipe == figure.recipe


def test_each_rung_of_another_parameter_has_its_own_tuned_rate():
    none, much = trajviz.run("ravine", "sgdm", vary="momentum=0,0.9")
    assert none.rate == trajviz.run("ravine", "sgd")[0].rate != much.rate


@pytest.mark.parametrize(
    ("vary", "says"),
    [
        ("lr", "give the values"),
        ("kk=1,2", "unknown parameter"),
        (["lr=1,2", "eps=1,2"], "one parameter"),
        ("k=1,a", "a number"),
    ],
)
def test_a_wrong_vary_names_the_cause(vary, says):
    with pytest.raises(InputError, match=says):
        trajviz.plot("ravine", "adam", vary=vary)


@pytest.mark.parametrize(
    "surface", ["ravine", "x^2/2 + k*y^2/2", lambda x, y, k=1: (x * x + k * y * y) / 2]
)
def test_a_constant_gets_a_panel_for_each_value_under_one_legend_and_note(surface):
    figure = trajviz.plot(surface, "sgdm", "adam", vary="k=5,20,100,500")
    assert [part.task.surface.function.hessian((0, 0))[2] for part in figure.report.parts] == [
        5,
        20,
        100,
        500,
    ]
    assert legend_texts(figure) == ["SGDM", "Adam"] and len(figure.texts) == 1
    assert figure.legends[0].get_window_extent().y1 < 0.17 * figure.bbox.height
    assert_legible_and_unclipped(figure)


def test_a_shared_note_keeps_what_differs():
    given = [
        ("(a)", "500 steps from (1, 2). Rates tuned (smooth, 392 rates each). Reached: near."),
        ("(b)", "500 steps from (3, 4). Rates tuned (smooth, 412 rates each). Reached: near. So."),
    ]
    assert notes.merged(given) == (
        "500 steps from (1, 2) in (a); (3, 4) in (b). Rates tuned (smooth, 392 to 412 rates each). "
        "Reached: near. So in (b)."
    )


def test_each_side_panel_shows_its_closed_form():
    shown = ["value", "gradient", "distance", "step", "sharpness", "y", "m", "m[1]"]
    figure = trajviz.plot("ravine", "sgdm:lr=0.01,momentum=0", "sgd:lr=0.03", steps=12, show=shown)
    t = np.arange(13)
    x, y = -4.5 * 0.99**t, 0.5**t
    slope = np.hypot(x, 50 * y)
    before = np.r_[np.nan, slope[:-1]]
    expected = [
        x**2 / 2 + 25 * y**2,
        slope,
        np.hypot(x, y),
        0.01 * before,
        50 + 0 * t,
        y,
        before,
        np.r_[np.nan, 50 * y[:-1]],
    ]
    for ax, values in zip(figure.axes[1:], expected, strict=True):
        np.testing.assert_allclose(lines_by_label(ax)["SGDM (momentum=0)"].get_ydata(), values)
    assert np.isnan(lines_by_label(figure.axes[7])["SGD"].get_ydata()).all()
    assert_legible_and_unclipped(figure)


@pytest.mark.parametrize("name", ["sgd", "sgdm:momentum=0.5", "nesterov:momentum=0.5"])
def test_the_dashed_limit_is_the_sharpness_at_which_a_run_begins_to_diverge(name):
    optimizer = f"{name}{',' if ':' in name else ':'}lr=0.02"
    chart = trajviz.plot("ravine", optimizer, "adam", show="sharpness").axes[1]
    ((limit, *_),) = (line.get_ydata() for line in chart.lines if line.get_gid() == "limit")
    ends = [trajviz.run("ravine", optimizer, set={"k": limit * share})[0] for share in (0.98, 1.02)]
    assert [runs.trajectories[0].failed for runs in ends] == [False, True]


def test_the_axis_ends_soon_after_the_last_arrival_unless_a_run_is_still_moving():
    figure = trajviz.plot("booth", "sgd", "adam")
    last = max(runs.trajectories[0].at for runs in figure.report)
    assert last < figure.axes[1].get_xlim()[1] < 1.3 * last < 400
    assert trajviz.plot("booth", "sgd", "adam:lr=1e-4").axes[1].get_xlim()[1] == 500


def test_the_axis_counts_what_it_is_told_to():
    def across(**options):
        chart = trajviz.plot("booth", "sam:lr=0.001", steps=10, **options).axes[1]
        return chart.get_xlabel(), lines_by_label(chart)["SAM"].get_xdata()[-1], chart.get_xscale()

    assert across() == ("evaluations", 20, "linear")
    assert across(along="steps", log_time=True) == ("step", 10, "function")
