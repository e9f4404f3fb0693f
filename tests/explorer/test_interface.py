"""The page as a reader uses it."""

import numpy as np
import pytest

from trajviz.optimizers import GROUPS, RULES

from .conftest import PHONE, explore


def picture(tab, canvas):
    return tab.read(f"document.querySelector('#{canvas}').toDataURL()")


def width_of_view(tab):
    left, right, *_ = tab.read("explorer.mapFrame.view")
    return right - left


def test_paths_follow_a_dragged_start_and_a_click(visit, beale):
    tab = visit(beale)
    before = picture(tab, "map"), picture(tab, "chart")
    tab.mouse.move(*tab.pixel(tab.state("starts[0]")))
    tab.mouse.down()
    tab.mouse.move(*tab.pixel((2, 1)), steps=3)
    np.testing.assert_allclose([path[0] for path in tab.paths()], [(2, 1)] * 3, atol=0.02)
    assert picture(tab, "map") != before[0]
    assert picture(tab, "chart") != before[1]
    tab.mouse.up()
    tab.mouse.click(*tab.pixel((0.5, 0)))
    assert tab.state("starts[0]") == pytest.approx([0.5, 0], abs=0.02)


def test_a_start_stays_where_plot_would_accept_it(visit):
    tab = visit(explore("log(x + 0.5) + x^2 + y^2", "sgd:lr=0.01", disc=(0, 0, 1), steps=5))
    tab.enter("start", "30, 0")
    assert tab.state("starts[0]") == pytest.approx([1, 0])
    assert "must lie in the disc of radius 1" in tab.notice()
    tab.enter("start", "-0.9, 0")
    assert (tab.state("starts[0]"), tab.input_value("#start")) == ([1, 0], "1, 0")
    assert "no value in the hatched area" in tab.notice()
    assert tab.is_visible("#hatching")
    tab.mouse.click(*tab.pixel((0.3, 0.3)))
    assert not tab.notice()
    tab.mouse.click(*tab.pixel((-0.8, 0)))
    assert "hatched" in tab.notice()


def test_zoom_keeps_the_point_under_the_pointer_and_pan_carries_it(visit, beale):
    tab = visit(beale)
    width, start, (x, y) = width_of_view(tab), tab.state("starts[0]"), tab.pixel((2, 0))
    contours = picture(tab, "contours")
    tab.mouse.move(x, y)
    tab.mouse.wheel(0, -400)
    tab.wait_for_url("**view=*")
    assert width_of_view(tab) < 0.6 * width
    assert tab.pixel((2, 0)) == pytest.approx((x, y), abs=2)
    assert picture(tab, "contours") != contours
    tab.mouse.down()
    tab.mouse.move(x + 60, y - 40, steps=2)
    tab.mouse.up()
    assert tab.pixel((2, 0)) == pytest.approx((x + 60, y - 40), abs=2)
    assert tab.state("starts[0]") == start
    tab.get_by_role("button", name="Restore the view").click()
    assert width_of_view(tab) == width


def test_the_rate_slider_is_logarithmic_about_the_tuned_rate(visit, beale):
    tab, tuned = visit(beale), beale.opening.runs[1].rate
    field = tab.get_by_role("textbox", name="Adam lr, as a number", exact=True)
    slider = tab.get_by_role("slider", name="Adam lr", exact=True)
    assert float(field.input_value()) == tuned
    before = tab.paths()
    for key, factor in (("Home", 1e-3), ("End", 1e3)):
        slider.press(key)
        assert tab.state("values")[1][0] == pytest.approx(factor * tuned, rel=0.2)
    assert [old == new for old, new in zip(before, tab.paths(), strict=True)] == [True, False, True]
    tab.get_by_role("button", name="Reset").click()
    assert tab.paths() == before


def test_a_parameter_stays_in_its_allowed_range(visit, beale):
    tab = visit(beale)
    tab.get_by_role("button", name="More about Adam").click()
    tab.get_by_role("slider", name="Adam beta1").press("End")
    assert tab.state("values")[1][1] == 0.9999
    for refused in ("1", "-0.1", "abc", ""):
        tab.enter("Adam beta1", refused)
        assert tab.state("values")[1][1] == 0.9999


def test_every_rule_has_a_switch_and_the_default_six_are_on(visit, everything):
    tab = visit(everything)
    shown = "explorer.runs.map((run) => run.optimizer.source)"
    assert tab.get_by_role("switch").count() == len(RULES)
    assert tab.read(shown) == list(GROUPS["default"])
    for switch in tab.get_by_role("switch").all()[:6]:
        switch.press("Space")
    assert tab.read(shown) == []
    assert tab.is_disabled("#copy-command")
    tab.get_by_role("switch", name="Lion").check()
    assert tab.read(shown) == ["lion"]


def test_the_player_steps_scrubs_plays_and_pauses(visit, beale):
    tab = visit(beale)
    tab.get_by_role("slider", name="Step").fill("40")
    tab.get_by_role("button", name="One step forward").click()
    assert tab.state("step") == 41
    tab.keyboard.press(",")
    assert tab.state("step") == 40
    tab.get_by_role("button", name="Play").click()
    tab.locator("#counter", has_not_text="40 /").wait_for()
    tab.get_by_role("button", name="Pause").click()
    paused = tab.state("step")
    tab.wait_for_timeout(200)
    assert tab.state("step") == paused > 40
    tab.get_by_role("slider", name="Step").fill("195")
    tab.keyboard.press("Space")
    tab.get_by_text("200 / 200").wait_for()
    assert tab.read("document.querySelector('#play').ariaLabel") == "Play"


def test_the_numbers_are_those_of_the_current_step(visit):
    tab = visit(explore("sphere", "sgdm:lr=0.1,momentum=0.5", start=(1, -2), steps=9), "step=1")
    cells = tab.locator("#readout tbody td").all_text_contents()
    assert cells == ["0.8, −1.6", "3.2", "1.6, −3.2", "−0.26, 0.52", "m\xa0(2,\xa0−4)"]


def test_arrows_point_downhill_and_along_the_next_step(visit):
    # Adam leaves diagonally, here at 45 degrees to the gradient, and too slowly to draw a path.
    report = explore("sphere", "adam:lr=1e-9", start=(2, -0.001), steps=5)
    tab = visit(report, "step=1")
    x, y = tab.read("explorer.mapFrame.pixel(explorer.state.starts[0])")

    def inked(across, down):
        area = f"{x + across - 1}, {y + down - 1}, 3, 3"
        pixels = f"document.querySelector('#map').getContext('2d').getImageData({area}).data"
        return tab.read(f"{pixels}.some(Boolean)")

    places = [(-30, 0), (-17, -17), (30, 0), (-17, 17)]
    assert [inked(*place) for place in places] == [True, True, False, False]


def test_hovering_gives_values_and_the_chart_scrubs(visit, beale):
    tab, sgd = visit(beale), beale.opening.runs[0]
    tab.mouse.move(*tab.pixel(sgd.points[1].tolist()))
    assert "SGD, step 1" in tab.inner_text("#tooltip")
    assert f"{sgd.values[1]:.4g}" in tab.inner_text("#tooltip")
    tab.click("#chart", position={"x": tab.read("explorer.chartFrame.x(20)"), "y": 50})
    step = tab.state("step")
    assert step == pytest.approx(20, abs=1)
    assert f"{sgd.values[step]:.3g}" in tab.inner_text("#tooltip")


def test_the_keyboard_moves_the_start_and_the_view(visit, beale):
    tab = visit(beale)
    (x, y), width = tab.state("starts[0]"), width_of_view(tab)
    for key in ("ArrowRight", "ArrowDown", "+"):
        tab.press("#map", key)
    assert np.sign(np.subtract(tab.state("starts[0]"), (x, y))).tolist() == [1, -1]
    assert width_of_view(tab) < width
    left = tab.state("view")[0]
    tab.press("#map", "Shift+ArrowRight")
    assert tab.state("view")[0] > left


def test_a_phone_fits_the_page_and_can_drag_and_pinch(visit, everything):
    tab = visit(everything, **PHONE)
    assert tab.read("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    tab.swipe([tab.pixel(tab.state("starts[0]"))], [tab.pixel((2, 1))])
    assert tab.state("starts[0]") == pytest.approx([2, 1], abs=0.05)
    width, (x, y) = width_of_view(tab), tab.pixel((1.5, 0))
    tab.swipe([(x - 30, y), (x + 30, y)], [(x - 60, y), (x + 60, y)])
    assert width_of_view(tab) == pytest.approx(width / 2, rel=0.05)
    assert tab.state("starts[0]") == pytest.approx([2, 1], abs=0.05)


def test_a_diverging_run_is_labelled_and_the_page_lives_on(visit):
    tab = visit(explore("rosenbrock", "sgd:lr=1e90", "sgdm:lr=0.1", "lion:lr=900", steps=5000))
    assert [text.partition(" at step")[0] for text in tab.outcomes()[:2]] == ["diverged"] * 2
    for _ in range(5):
        tab.press("#map", "+")
    tab.enter("SGD lr", "1e-5")
    assert tab.outcomes()[0] == "still moving"


def test_it_runs_in_a_notebook_cell(visit, beale):
    cell = visit(f"<!doctype html><meta charset=utf-8>{beale._repr_html_()}").frame_locator(
        "iframe"
    )
    cell.get_by_role("button", name="One step back").click()
    cell.get_by_text("199 / 200").wait_for()
    assert cell.locator(".outcome").all_text_contents() == [
        runs.outcome_text for runs in beale.opening.runs
    ]
    assert cell.get_by_text("Copy link").is_hidden()


def test_the_map_keeps_its_room_in_a_very_short_frame(visit, beale):
    tab = visit(beale, viewport={"width": 900, "height": 150})
    assert tab.read("document.querySelector('#contours').clientHeight") > 150
