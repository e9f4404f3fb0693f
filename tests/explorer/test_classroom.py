"""On a phone, inside another page, and in the hands of someone who tries everything."""

import html
import re

import numpy as np
import pytest
from PIL import ImageColor

from trajviz.explorer import model
from trajviz.optimizers import RULES

from .conftest import PHONE, explore


def hosted(report):
    frame = f'<iframe style="width:100%;height:700px" srcdoc="{html.escape(report.to_html())}">'
    head = '<!doctype html><meta charset=utf-8><meta name=viewport content="width=device-width">'
    return f'{head}<body style="height:4000px;margin:0">{frame}</iframe>'


def test_the_wheel_scrolls_the_host_and_zooms_only_with_ctrl(visit, beale):
    tab = visit(hosted(beale))
    inner = tab.frames[1]
    view, plane = inner.evaluate("explorer.state.view"), inner.locator("#map")
    tab.mouse.move(*tab.centre(plane))
    tab.mouse.wheel(0, 100)
    tab.wait_for_function("scrollY > 50")
    assert inner.evaluate("explorer.state.view") == view
    tab.keyboard.down("Control")
    tab.mouse.wheel(0, -100)
    inner.locator("#map").hover()
    assert inner.evaluate("explorer.state.view") != view


def test_a_swipe_scrolls_the_host_unless_it_begins_on_the_start(visit, beale):
    tab = visit(hosted(beale), **PHONE)
    inner = tab.frames[1]
    box, state = (
        inner.locator("#map").bounding_box(),
        "[explorer.state.view, explorer.state.starts]",
    )
    before = inner.evaluate(state)
    x, y = np.add(
        inner.evaluate("explorer.mapFrame.pixel(explorer.state.starts[0])"), (box["x"], box["y"])
    )
    tab.swipe([(x, y)], [(x, y + 80)])
    dragged = inner.evaluate(state)
    assert dragged[1][0][1] < before[1][0][1] - 0.5 and tab.read("scrollY") == 0
    tab.swipe([(x + 100, y + 150)], [(x + 100, y)])
    assert tab.read("scrollY") + inner.evaluate("scrollY") > 50
    assert inner.evaluate(state) == dragged


@pytest.mark.parametrize("control", ["[aria-label='SGD lr']", "#chart", "#scrubber"])
def test_a_swipe_over_a_control_scrolls_and_a_sideways_one_uses_it(visit, everything, control):
    tab, state = visit(everything, **PHONE), "[explorer.state.values, explorer.state.step]"

    def place():
        tab.locator(control).evaluate("(node) => node.scrollIntoView({ block: 'end' })")
        return np.add(tab.centre(tab.locator(control)), (-25, 0))

    before, at = tab.read(state), place()
    top = tab.read("scrollY")
    tab.swipe([at.tolist()], [(at - (2, 90)).tolist()])
    assert tab.read(state) == before and tab.read("scrollY") > top
    tab.wait_for_timeout(500)  # The page glides on.
    at = place()
    tab.swipe([at.tolist()], [(at - (20, 1)).tolist()])
    assert tab.read(state) != before


@pytest.mark.parametrize("width", [320, 360, 1280])
def test_nothing_covers_a_start_and_nothing_is_cut_off(visit, everything, width):
    device = PHONE | {"viewport": {"width": width, "height": 740}} if width < 500 else {}
    tab = visit(everything, "step=20", **device)
    for offer in everything.tabs:
        tab.button(offer.title).click()
        at = tab.pixel(tab.state("starts[0]"))
        assert tab.read(f"document.elementFromPoint{at}.id") == "map"
    clipped = "(node) => node.scrollWidth > node.clientWidth + 1"
    assert not tab.read(f"[...document.querySelectorAll('html, #actions button')].some({clipped})")
    readout = tab.locator("#readout")
    assert readout.bounding_box()["y"] + tab.read("scrollY") < 900
    assert width < 500 or not readout.evaluate(clipped)


def test_coinciding_paths_all_show_and_keep_their_colours(visit):
    names = ["sgd", "sgdm", "nesterov", "adagrad-norm", "storm", "nigt", "sam", "armijo"]
    tab = visit(explore("sphere", *names, "polyak", "adaptive-sgd", "mda", "bfgs"), "off=sgd")

    def colours():
        pairs = "explorer.runs.map((run, i) => [run.label, explorer.pens[i].colour])"
        return dict(tab.read(pairs))

    before = colours()
    tab.get_by_role("switch", name="Nesterov").uncheck()
    for name in ("SGD", "Nesterov"):
        tab.get_by_role("switch", name=name, exact=True).check()
    tab.mouse.move(0, 0)
    after = colours()
    assert before.items() - after.items() <= {("Nesterov", before["Nesterov"])}
    assert len({*after.values()}) == 12
    assert len({*tab.read("explorer.pens.map((pen) => pen.width)")}) == 1
    pixels = tab.read(
        "((c) => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data])"
        "(document.querySelector('#map'))"
    )
    drawn = np.reshape(pixels, (-1, 4))
    drawn = drawn[drawn[:, 3] > 200, :3]
    for name, colour in after.items():
        assert (np.abs(drawn - ImageColor.getrgb(colour)).max(axis=1) < 30).sum() > 12, name


def test_tabs_keep_their_settings(visit, everything):
    tab = visit(everything)
    tab.enter("start", "2, 1")
    for name in ("Beale", "Booth", "Beale"):
        tab.button(name).click()
        assert (tab.state("starts") == [[2, 1]]) == (name == "Beale")


def test_a_typed_number_is_read_or_refused_with_a_reason(visit, beale):
    tab = visit(beale)
    field = tab.get_by_role("textbox", name="SGD lr")
    for typed, reason in (
        ("0,5", ""),
        ("1,000", "must be a number in (0, inf)"),
        ("-1", "still 0.5"),
    ):
        tab.enter("SGD lr", typed)
        assert (tab.state("values")[0][0], field.input_value()) == (0.5, "0.5")
        assert reason in tab.notice() and bool(reason) == bool(tab.notice())
    tab.button("Reset").click()
    assert not tab.notice()
    assert float(field.input_value()) == beale.opening.runs[0].rate


def test_one_click_brings_back_the_tuned_rate_alone(visit, beale):
    tab, tuned = visit(beale), beale.opening.runs[0].rate
    back = tab.get_by_role("button", name=f"Back to {tuned}: SGD lr")
    assert back.count() == 0
    for name in ("SGD lr", "DMAdam lr"):
        tab.enter(name, "1e-7")
    back.click()
    assert [values[0] for values in tab.state("values")[::2]] == [tuned, 1e-7]


def test_the_minimum_and_the_start_stay_in_sight(visit, beale):
    def shows(point):
        return tab.read(f"explorer.mapFrame.holds(...explorer.mapFrame.pixel({point}))")

    tab = visit(beale)
    for _ in range(6):
        tab.button("Zoom in").click()
    assert shows([3, 0.5])
    tab.button("Restore the view").click()
    for _ in range(20):
        tab.press("#map", "ArrowUp")
        assert shows("explorer.state.starts[0]")
    tab.button("Restore the view").click()
    assert shows([3, 0.5]) and shows("explorer.state.starts[0]") and tab.state("starts[0][1]") > 2
    tab.enter("start", "9, 0")
    assert "must lie in the domain" in tab.notice()


def test_names_are_the_terminals_and_stay_true(visit):
    report = explore("beale", "adam:beta1=0.5", "adam:beta1=0.99", steps=5)
    tab = visit(report)
    assert tab.locator(".name").all_text_contents() == [runs.label for runs in report.opening.runs]
    tab.get_by_role("button", name="More about").first.click()
    tab.enter("Adam (beta1=0.5) beta1", "0.25")
    assert tab.read("explorer.runs[0].label") == tab.locator(".name").first.text_content()
    assert tab.locator(".name").first.text_content() == "Adam (beta1=0.25)"


@pytest.mark.parametrize("kind", RULES.values(), ids=RULES)
def test_equations_define_their_corrections_and_what_they_borrow(kind):
    text = model._manual(kind)
    for name in {*re.findall(r"\bc\d\b", text)} - kind.parameters.keys():
        assert f"{name} = 1 - beta{name[1]}^t" in text
    for other in RULES.keys() & re.findall(r" {4}.* as in ([a-z-]+)", text):
        assert f"In {other}:" in text or other == kind.name


def test_names_can_be_searched_and_a_path_picked_out_without_a_mouse(visit, everything):
    tab = visit(everything)
    tab.get_by_role("searchbox").fill("schedule FREE")
    assert tab.get_by_role("switch").count() == 2
    tab.get_by_role("searchbox").fill("")
    tab.button("Pick out the path of Adam").press("Enter")
    assert tab.read("explorer.runs.map((run) => explorer.opacity(run))") == [*[0.25] * 4, 1, 0.25]


def test_space_plays_after_a_button_was_clicked(visit, beale):
    tab = visit(beale)
    tab.button("Zoom in").click()
    view = tab.state("view")
    tab.keyboard.press("Space")
    assert tab.read("document.querySelector('#play').ariaLabel") == "Pause"
    assert tab.state("view") == view


def test_at_deep_zoom_numbers_tell_pixels_apart_and_ticks_do_not_overlap(visit, beale):
    tab = visit(beale, "view=3.1234561,3.1234571,0.5,0.5000005")
    texts = []
    for x in (300, 302):
        tab.mouse.move(x, 300)
        texts.append(tab.inner_text("#tooltip span >> nth=1"))
    assert texts[0] != texts[1]
    written = tab.read("""(() => {
        const [context, seen] = [document.querySelector("#map").getContext("2d"), []];
        context.fillText = (text, x) =>
            context.textAlign === "center" && seen.push([x, context.measureText(text).width]);
        explorer.draw();
        return seen;
    })()""")
    places, widths = np.transpose(written)
    assert np.diff(places).min() > widths.max() + 5
