"""The author's own style, and the vivid theme."""

import io
import itertools
import shutil
import subprocess

import matplotlib as mpl
import numpy as np
import pypdf
import pytest
from matplotlib.colors import rgb_to_hsv, to_hex, to_rgb
from matplotlib.figure import Figure

import trajviz
from tests.plotting.test_figures import assert_legible_and_unclipped, legend_texts
from tests.support import MY_RULE, lines_by_label, pixel_at
from trajviz import InputError
from trajviz.plotting.relief import Relief

pytestmark = pytest.mark.filterwarnings("error")
needs_latex = pytest.mark.skipif(
    not shutil.which("kpsewhich") or subprocess.call(["kpsewhich", "pgf.sty"]) != 0,
    reason="needs pdflatex and pgf",
)
AWKWARD = ["Adam (η=0.1)", r"$\beta_1$ = 50% & a_b", r"$\input{x}$ \undefined", "lr≤10⁻³, 30°, 中"]


def typeset(folder, body):
    packages = r"\usepackage{booktabs,amsmath,amssymb,pgf}"
    (folder / "paper.tex").write_text(
        rf"\documentclass{{article}}{packages}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"],
        cwd=folder,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout[-800:]
    return "".join(page.extract_text() for page in pypdf.PdfReader(folder / "paper.pdf").pages)


def test_every_choice_is_in_the_recipe_and_none_changes_a_number(cli, tmp_path):
    looks = (
        "--legend names --legend-place upper-left --legend-order name --no-note --title T --font cm"
    )
    looks += " --xlabel a --ylabel b --cmap magma --levels 5 --spacing log --colorbar --dots"
    looks += " --show step --show m --log-time --along evaluations --until 50 --theme vivid"
    plain = cli("plot", "booth", "adam", "-o", "plain.png")
    styled = cli(
        "plot",
        "booth",
        "adam:color=#ff0000,dash=dotted,width=3,marker=*",
        *looks.split(),
        "-o",
        "a.png",
    )
    assert styled.out == plain.out
    assert cli("render", "a.png", "-o", "b.png").err == "wrote b.png\n"
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
    cli("render", "a.png", "--extract", "-o", "a.toml")
    (tmp_path / "a.toml").write_text((tmp_path / "a.toml").read_text().replace("#ff0000", "teal"))
    assert "warning" not in cli("render", "a.toml").err


def test_an_optimizers_line_is_as_it_was_given():
    figure = trajviz.plot(
        "booth", "adam:color=crimson,dash=(4,1),width=2.5", "sgdm:linestyle=solid"
    )
    for ax in figure.axes:
        assert to_hex(lines_by_label(ax)["Adam"].get_color()) == "#dc143c"
    adam, sgdm = lines_by_label(figure.axes[0]).values()
    assert (adam.get_linewidth(), adam.is_dashed(), sgdm.is_dashed()) == (2.5, True, False)
    comparison = trajviz.compare("adam:color=crimson", on="booth", starts=4, steps=9).plot()
    assert lines_by_label(comparison.axes[1])["Adam"].get_color() == "#dc143c"


@pytest.mark.parametrize(
    ("optimizer", "options", "says"),
    [
        ("adam:color=crimsen", {}, "did you mean 'crimson'"),
        ("adam:dash=wavy", {}, "unknown dash"),
        ("adam:dash=(0,0)", {}, "unknown dash"),
        ("adam:width=-1", {}, "in points"),
        ("adam:marker=blob", {}, "unknown marker"),
        ("adam", dict(cmap="viridiss"), "did you mean 'viridis'"),
        ("adam", dict(camera=(30, 0)), "needs 3d"),
        ("adam", dict(show="sharpnes"), "did you mean 'sharpness'"),
    ],
)
def test_a_wrong_look_names_the_cause(optimizer, options, says):
    with pytest.raises(InputError, match=says):
        trajviz.plot("booth", optimizer, **options)


def test_legend_note_title_and_axis_names():
    optimizers = "sgd:lr=1e-4", "dmadam:label=Ours", "adam"
    figure = trajviz.plot(
        "booth", *optimizers, legend="names", note=False, title="Toy", xlabel="$w$"
    )
    assert legend_texts(figure) == ["SGD", "Ours", "Adam"] and not figure.texts
    assert (figure.axes[0].get_title("left"), figure.axes[0].get_xlabel()) == ("(a) Toy", "$w$")
    assert (
        legend_texts(trajviz.plot("booth", *optimizers, legend="names", legend_order="arrival"))[-1]
        == "SGD"
    )
    assert not trajviz.plot("booth", legend="none").legends
    inside = trajviz.plot("booth", "adam", legend_place="lower left")
    inside.canvas.draw()
    assert not inside.legends and inside.axes[0].bbox.contains(
        *inside.axes[0].get_legend().get_window_extent().max
    )


def test_direct_labels_lie_nearest_their_own_paths():
    figure = trajviz.plot("beale", "sgd", "sgdm", "adam", "rmsprop", legend_place="direct")
    ax, lines = figure.axes[0], lines_by_label(figure.axes[0])
    figure.canvas.draw()
    labels = [text for text in ax.texts if text.get_text() in lines]
    assert len(labels) == 4
    for text in labels:
        box = text.get_window_extent()

        def away(name, box=box):
            pixels = ax.transData.transform(lines[name].get_path().interpolated(30).vertices)
            return np.hypot(*(pixels - pixels.clip(box.min, box.max)).T).min()

        assert min(lines, key=away) == text.get_text()


def test_lines_weigh_the_same_in_any_order_and_ones_own_is_solid(tmp_path):
    (tmp_path / "mine.py").write_text(MY_RULE)
    names = ["sgd", "adagrad", "sgdm", "adam", f"{tmp_path}/mine.py:MyRule"]
    one, other = (
        lines_by_label(trajviz.plot("booth", *order, steps=30).axes[0])
        for order in (names, names[::-1])
    )
    assert len({line.get_linewidth() for line in (*one.values(), *other.values())}) == 1
    assert all(one[name].get_linestyle() == other[name].get_linestyle() for name in one)
    assert not one["MyRule"].is_dashed()


@pytest.mark.parametrize("theme", ["light", "dark", "vivid"])
def test_three_common_methods_have_three_hues(theme):
    lines = lines_by_label(
        trajviz.plot("booth", "sgdm", "adam", "super-adam", theme=theme, steps=5).axes[0]
    )
    hues = [rgb_to_hsv(to_rgb(line.get_color()))[0] for line in lines.values()]
    assert all(0.1 < abs(a - b) < 0.9 for a, b in itertools.combinations(hues, 2))


def test_coinciding_solid_paths_all_show():
    given = [f"sgd:lr=0.01,color={colour}" for colour in ("red", "lime", "blue")]
    figure = trajviz.plot("sphere", *given, theme="vivid", convergence=False)
    figure.canvas.draw()
    start, ax = np.array(figure.report[0].points[0]), figure.axes[0]
    x, y = ax.transData.transform(np.outer(np.linspace(0.2, 0.9, 200), start)).astype(int).T
    seen = np.asarray(figure.canvas.buffer_rgba())[-1 - y, x, :3]
    assert all((seen == 255 * pure).all(axis=1).mean() > 0.15 for pure in np.eye(3))


@pytest.mark.parametrize("theme", ["light", "dark", "grey", "vivid"])
def test_high_and_low_ground_differ_as_the_key_says(theme):
    figure = trajviz.plot("sphere", "sgd:lr=1e-9", theme=theme, view=(-1, 1, -1, 1), start=(0.9, 0))
    ax = figure.axes[0]
    low, high = (
        np.median([pixel_at(figure, ax, (r, r + d)).mean() for d in (0, 0.01, 0.02)])
        for r in (0.09, 0.9)
    )
    (key,) = (each for each in ax.collections if each.get_gid() == "key")
    bottom, top = key.get_facecolor()[[0, -2], :3].mean(axis=1)
    assert abs(high - low) > 0.1 and (high > low) == (top > bottom)
    assert [text.get_text().strip() for text in ax.texts] == ["low", "high"]


def test_vivid_is_the_default_on_screens():
    themes = [
        trajviz.plot("booth", "sgd", **look).report.experiment.theme
        for look in ({}, dict(three_d=True), dict(preset="slide", dpi=50))
    ]
    assert [*themes, trajviz.animate("booth", "sgd").experiment.theme] == ["light", *3 * ["vivid"]]


def contour_points(figure):
    (line,) = (line for line in figure.axes[0].lines if line.get_gid() == "contours")
    return line.get_xydata()[np.isfinite(line.get_xdata())]


def test_levels_follow_their_number_and_spacing():
    figure = trajviz.plot(
        "x + 1e-9y^2", "sgd:lr=0.1", view=(0, 1, 0, 1), start=(0.5, 0.5), levels=3, spacing="linear"
    )
    assert np.unique(contour_points(figure)[:, 0].round(2)).tolist() == [0.25, 0.5, 0.75]


def test_valleys_on_high_ground_have_contours():
    """The two tasks of CAGrad's toy, averaged. Its valleys run along x = -5 and x = 5."""
    upper = "log(max(|(-x-7)/2 - tanh(-y)|, 5e-6)) + log(max(|(-x+3)/2 + tanh(-y) + 2|, 5e-6)) + 12"
    lower = "((7-x)^2 + (x+7)^2 + 0.2(y+8)^2)/10 - 40"
    formula = f"(relu(tanh(y/2))*({upper}) + relu(tanh(-y/2))*({lower}))/2"
    x, y = contour_points(
        trajviz.plot(formula, "sgd:lr=0.01", start=(9, 9), view=(-12, 12, -12, 12))
    ).T
    for side in (-6.5, -5.1), (-4.9, -3.5), (3.5, 4.9), (5.1, 6.5):
        assert ((x > side[0]) & (x < side[1]) & (y > 8)).any()


def test_a_colour_bar_states_the_heights_that_it_shows():
    figure = trajviz.plot(
        "sphere", "sgd", colorbar=True, cmap="viridis", levels=40, view=(-3, 3, -3, 3)
    )
    ax = figure.axes[0]
    for text in ax.texts[1:4]:
        radius, place = float(text.get_text()) ** 0.5, text.get_position()[1]
        drawn = np.median(
            [
                pixel_at(figure, ax, radius * np.array([np.cos(a), np.sin(a)]))
                for a in (3.7, 3.8, 3.9)
            ],
            axis=0,
        )
        assert np.abs(drawn - mpl.colormaps["viridis"](place)[:3]).max() < 0.2
    assert_legible_and_unclipped(figure)


def test_dots_mark_every_iterate():
    figure = trajviz.plot("booth", "sgd:lr=0.01", steps=12, dots=True)
    (dots,) = (line for line in figure.axes[0].lines if line.get_gid() == "steps-0")
    np.testing.assert_array_equal(dots.get_xydata(), figure.report[0].points[:-1])


def test_the_camera_looks_past_the_ridge_unless_it_is_given():
    options = dict(start=(0, 1.2), view=(-2, 2, -2, 2), three_d=True, steps=20)

    def hidden_share(**more):
        figure = trajviz.plot(
            "5exp(-4y^2) + x^2/9 + (y - 0.9)^2/3", "sgd:lr=0.02", **options, **more
        )
        ax = figure.axes[0]
        (relief,) = ax.findobj(Relief)
        return relief.hidden(relief.lifted(figure.report[0].points), ax.elev, ax.azim).mean()

    assert (
        hidden_share(camera=(30, -80)) == 1
        and hidden_share(camera=(30, 100)) == 0 == hidden_share()
    )


def test_a_turning_animation_keeps_its_paths_on_the_surface():
    made = trajviz.animate("booth", "adam:color=red", three_d=True, turn=90, convergence=False)
    with made.style.applied():
        renderer, places = made.frame_renderer(), []
        for share in (0, 1):
            pixels, panel = renderer.frame(500, share), renderer.panel
            x, y = panel.ax.transData.transform(panel.place(made[0].points[[6]]))[0]
            assert pixels[-1 - int(y), int(x), :3].tolist() == [255, 0, 0]
            places.append((x, panel.ax.azim))
    assert places[1][1] - places[0][1] == 90 and abs(places[1][0] - places[0][0]) > 10


@pytest.mark.parametrize(
    ("font", "name"), [("cm", "cmr10"), ("times", "stix"), ("sans", "dejavusans")]
)
def test_fonts(font, name):
    figure, file = (
        trajviz.plot("(x-1)^2 + 3y^2", "sgd:label=a_b<1", font=font, rotate=10),
        io.BytesIO(),
    )
    figure.savefig(file, format="pdf")
    fonts = pypdf.PdfReader(file).pages[0]["/Resources"]["/Font"].values()
    assert any(name in each["/BaseFont"].lower() for each in fonts)
    assert_legible_and_unclipped(figure)


def test_the_callers_cmr10_gets_no_glyph_that_it_lacks_or_misplaces():
    with mpl.rc_context(
        {"font.family": "serif", "font.serif": ["cmr10"], "axes.formatter.use_mathtext": True}
    ):
        axes = Figure().subplots(1, 2)
        trajviz.plot("(x-1)^2 + 30y^2", "adam", ax=axes)
        axes[0].figure.savefig(io.BytesIO())  # A missing glyph is a warning, and so an error.
    texts = [axes[0].get_title(), *(label.get_text() for label in axes[1].get_yticklabels())]
    assert not {*"²³·"} & {*"".join(texts)}


@pytest.mark.parametrize("count", [1, 2])
def test_the_legend_clears_the_axis_name_on_a_flat_constrained_figure(count):
    figure = Figure(figsize=(6.75, 2.6), layout="constrained")
    ax = np.ravel(trajviz.plot("beale", ax=figure.subplots(1, count)))[0]
    figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert 0 <= legend.y0 < legend.y1 < ax.xaxis.label.get_window_extent().y0


@pytest.mark.parametrize("size", [(8, 6), (10, 3), (4, 2.4)])
def test_a_resized_figure_keeps_its_parts_apart(size):
    figure = trajviz.plot("beale")
    figure.set_size_inches(*size)
    figure.canvas.draw()
    legend, note = (each[0].get_window_extent() for each in (figure.legends, figure.texts))
    assert 0 < note.y0 < note.y1 < legend.y0 < legend.y1 < figure.axes[0].bbox.y0


def test_a_small_path_fills_its_frame_and_the_last_tick_fits():
    figure = trajviz.plot(
        "(x+188)^2/100+(y-2.7)^2", "adagrad:lr=1", start=(-120, -4), steps=20_000, until=100_000
    )
    spans = np.ptp(figure.report[0].points, axis=0) / np.ptp(
        figure.axes[0].viewLim.get_points(), axis=0
    )
    assert spans.min() > 0.6
    assert_legible_and_unclipped(figure)
    round_bowl = trajviz.plot("(x+188)^2 + y^2", "sgd", start=(-120, 0.5))
    round_bowl.canvas.draw()
    assert np.ptp(round_bowl.axes[0].transData.get_matrix().diagonal()[:2]) < 1e-6


@needs_latex
def test_tables_and_captions_compile_with_any_label(tmp_path):
    optimizers = [{label: f"adam:beta1=0.{n}"} for n, label in enumerate(AWKWARD)]
    comparison = trajviz.compare(
        *optimizers,
        on="x^2 + 2y^2",
        starts=4,
        steps=20,
        checks=False,
        output=tmp_path / "toy_1.tex",
    )
    table = (tmp_path / "toy_1.tex").read_text()
    assert (
        r"$\beta_1$" in table
        and r"\label{tab:toy-1}" in table
        and r"$\beta_1$" in comparison.to_md()
    )
    captions = comparison.caption(), trajviz.run("x^2 + 2y^2", *optimizers, rotate=5).caption()
    text = typeset(tmp_path, table + "\n\n".join(captions))
    assert "η" in text and "50%" in text and "undefined" in text


@needs_latex
@pytest.mark.parametrize("look", [{}, dict(three_d=True)])
def test_pgf_is_set_by_latex_and_holds_its_recipe(look, tmp_path):
    optimizers = [{label.removesuffix("中"): "adam:lr=0.1"} for label in AWKWARD]
    figure = trajviz.plot("θ₁² + 2θ₂²", *optimizers, steps=20, output=tmp_path / "fig.pgf", **look)
    assert "50%" in typeset(tmp_path, r"\input{fig.pgf}")
    assert trajviz.render(tmp_path / "fig.pgf").recipe == figure.recipe


def test_gaps_are_written_in_one_way_and_never_below_zero():
    cells = [
        row[-1]
        for row in trajviz.run("goldstein-price", "adam", "sgd:lr=1e-9", "newton", steps=2000)
        .table()
        .rows
    ]
    assert cells[0] == "<1e-12" and cells[1][3:] == "e3" and not any(c[0] == "-" for c in cells)


def test_a_caption_lists_no_value_that_was_not_used():
    caption = trajviz.compare(
        "sgdm", "super-adam", on="booth", starts=4, steps=20, checks=False
    ).description()
    assert "momentum = 0.9" not in caption and "lr = " not in caption and "beta1 =" not in caption
    assert "beta1" not in trajviz.run("booth", "super-adam").description()
