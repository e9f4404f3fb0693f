import io
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pypdf
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import trajviz
from tests.support import lines_by_label
from trajviz.plotting import paths

pytestmark = pytest.mark.filterwarnings("error")


def legend_texts(figure):
    return [text.get_text() for legend in figure.legends for text in legend.get_texts()]


def assert_legible_and_unclipped(figure):
    pixels = np.asarray(Image.open(io.BytesIO(figure._repr_png_()[0])).convert("L"))
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    assert np.ptp(border) == 0
    assert min(text.get_size() for text in figure.findobj(Text) if text.get_text()) >= 7


def test_the_figure_shows_the_runs_and_names_rate_and_outcome():
    figure = trajviz.plot("beale")
    contour, chart = figure.axes
    for runs in figure.report:
        np.testing.assert_array_equal(lines_by_label(contour)[runs.label].get_xydata(), runs.points)
        np.testing.assert_array_equal(
            lines_by_label(chart)[runs.label].get_ydata(), runs.values.clip(1e-12)
        )
        assert f"{runs.label}, lr {runs.rate:g}: {runs.outcome_text}" in legend_texts(figure)
    (marks,) = (line for line in contour.lines if line.get_gid() == "steps-4")
    assert (marks.get_xydata() == figure.report["adam"].points[[1, 3, 10, 30, 100, 300]]).all()
    assert (
        len({(line.get_color(), line.get_marker()) for line in lines_by_label(contour).values()})
        == 6
    )
    figure.canvas.draw()
    assert np.ptp(contour.transData.get_matrix().diagonal()[:2]) < 1e-6


def test_a_diverged_run_is_cut_at_the_border_and_never_moves_the_view():
    calm, wild = (trajviz.plot("beale", "adam:lr=0.1", *more) for more in ([], ["sgd:lr=1e100"]))
    assert wild.axes[0].axis() == calm.axes[0].axis()
    end = lines_by_label(wild.axes[0])["SGD"].get_xydata()[-1]
    assert end[1] == pytest.approx(wild.axes[0].get_ylim()[0])
    assert legend_texts(wild)[1].endswith("diverged at step 1")
    assert_legible_and_unclipped(wild)


def test_an_optimizer_keeps_its_colour_and_a_highlight_lies_on_top():
    one = lines_by_label(trajviz.plot("booth", "dmadam", "lion", highlight="DMAdam").axes[0])
    other = lines_by_label(trajviz.plot("sphere", "lion", "sgd", "dmadam").axes[0])
    assert all(one[name].get_color() == other[name].get_color() for name in one)
    assert one["DMAdam"].get_zorder() > one["Lion"].get_zorder() and one["Lion"].get_alpha() < 1


def test_layouts_put_each_optimizer_in_its_panel():
    split = trajviz.plot("booth", split="momentum", zoom=True)
    assert [list(lines_by_label(ax)) for ax in split.axes] == [
        ["SGD", "AdaGrad", "RMSprop"],
        ["SGDM", "Adam", "DMAdam"],
    ]
    assert all(np.ptp(ax.child_axes[0].get_xlim()) < np.ptp(ax.get_xlim()) / 5 for ax in split.axes)
    many = trajviz.plot("booth", "dmadam-paper", steps=30)
    assert [len(lines_by_label(ax)) for ax in many.axes] == 14 * [1]
    assert_legible_and_unclipped(many)


def test_seeds_give_a_fan_and_a_band_and_a_constraint_is_drawn():
    contour, chart = trajviz.plot("booth", "adam:lr=0.1", noise=1, seeds=6, disc=(0, 0, 5)).axes
    assert sum(len(line.get_xdata()) == 501 for line in contour.lines) == 6
    (border,) = (line for line in contour.lines if line.get_gid() == "constraint")
    np.testing.assert_allclose(np.hypot(*border.get_xydata().T), 5)
    assert len(chart.collections) == 1


@pytest.mark.parametrize("three_d", [False, True])
@pytest.mark.parametrize(
    "formula", ["3", "x", "-x^2-y^2", "log(x)+sqrt(y)", "1/(xy)", "exp(200xy)", "floor(x)+y^2-1e6"]
)
def test_awkward_surfaces_draw(formula, three_d):
    assert_legible_and_unclipped(
        trajviz.plot(formula, "sgd", "adam:lr=10", steps=30, three_d=three_d)
    )


@pytest.mark.parametrize(
    ("look", "inches"),
    [
        (dict(), 5.5),
        (dict(width="column", split="momentum", convergence=True), 2.65),
        (dict(preset="icml", width="column", theme="grey"), 3.25),
        (dict(preset="ieee", split="each", convergence=True), 7.135),
        (dict(preset="elsevier", width="column", three_d=True), 3.485),
        (dict(preset="slide", theme="dark", title="A long title " * 12, dpi=100), 12),
    ],
)
def test_print_standards(look, inches, tmp_path):
    figure = trajviz.plot(
        "rastrigin",
        f"adam:label={'long name ' * 9}",
        "sgd",
        view="domain",
        output=tmp_path / "f.pdf",
        **look,
    )
    (page,) = pypdf.PdfReader(tmp_path / "f.pdf").pages
    assert float(page.mediabox.width) == pytest.approx(72 * inches, abs=0.01)
    assert "/Type3" not in {font["/Subtype"] for font in page["/Resources"]["/Font"].values()}
    assert "SGD" in page.extract_text()
    assert (tmp_path / "f.pdf").stat().st_size < 300_000
    assert_legible_and_unclipped(figure)


@pytest.mark.parametrize("width", ["page", "column"])
def test_study_figures_fit_their_width(width):
    options = dict(steps=40, width=width)
    for report in (
        trajviz.compare(on=["sphere", "goldstein-price"], starts=16, **options),
        trajviz.basins("rastrigin", "adam:lr=0.1", "sgd:lr=1", grid=16, **options),
        trajviz.sensitivity("booth", grid=9, **options),
        trajviz.sensitivity("booth", "dmadam", vary=["lr", "eta"], grid=5, **options),
    ):
        assert_legible_and_unclipped(report.plot())
        ax = Figure().subplots()
        assert report.plot(ax) is ax and ax.has_data()


def test_basins_in_greyscale_differ_by_hatching():
    figure = trajviz.basins("himmelblau", "sgd:lr=0.005", grid=20, theme="grey").plot()
    assert len({patch.get_hatch() for patch in figure.legends[0].get_patches()} - {None}) == 4


def test_greyscale_has_no_colour():
    pixels = np.asarray(Image.open(io.BytesIO(trajviz.plot("beale", theme="grey")._repr_png_()[0])))
    assert np.ptp(pixels[..., :3], axis=2).max() == 0


@pytest.mark.parametrize(
    "label", ["_base", "$5 vs $10", r"$\foo$", "$x_1_2$", "$5 or 10% $", "</text><b>&"]
)
def test_labels_stay_text(label, tmp_path):
    trajviz.plot(
        "sphere", f"adam:lr=0.1,label={label}", title=label, steps=5, output=tmp_path / "f.svg"
    )
    texts = [element.text or "" for element in ElementTree.parse(tmp_path / "f.svg").iter()]
    assert f"(a) {label}" in texts and any(text.startswith(f"{label}, lr 0.1") for text in texts)


def test_drawing_on_the_callers_axes_leaves_global_settings_alone():
    before, axes = dict(mpl.rcParams), Figure().subplots(1, 2)
    assert trajviz.plot("beale", "adam", ax=axes) is axes
    assert all("Adam" in lines_by_label(ax) for ax in axes)
    trajviz.plot("beale", "adam").savefig(io.BytesIO())
    assert dict(mpl.rcParams) == before


def test_the_callers_settings_do_not_change_the_figure():
    plain = trajviz.plot("booth", "adam")._repr_png_()
    with mpl.rc_context(
        {
            "lines.linewidth": 9,
            "axes.grid": True,
            "xtick.direction": "in",
            "axes.spines.left": False,
        }
    ):
        assert trajviz.plot("booth", "adam")._repr_png_() == plain


def test_thinning_keeps_an_oscillation_of_period_two():
    series = np.c_[(-1.0) ** np.arange(100_001), np.zeros(100_001)]
    kept = paths.thinned(series)
    assert len(kept) < 2500 and {*series[kept[-10:], 0]} == {-1, 1} and kept[-1] == 100_000


def test_a_pdf_holds_only_the_pixels_of_each_fill(monkeypatch, tmp_path):
    from matplotlib.backends.backend_pdf import PdfFile

    held, note = [], PdfFile.imageObject
    monkeypatch.setattr(PdfFile, "imageObject", lambda *both: held.append(both[1]) or note(*both))
    trajviz.plot("booth", "sgd", "adam", split="each", output=tmp_path / "two.pdf")
    assert len(held) == 2 and all(image.flags.owndata for image in held)
