"""Pages in headless Chromium. Every test fails on a script error, or on a request for anything."""

import shutil

import numpy as np
import pytest

from trajviz.api import build
from trajviz.config.explorer import Explore

NEXT_FRAME = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"

PHONE = dict(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)


class Tab:
    """A Playwright page, with short ways to read what the explorer holds."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    def read(self, expression):
        """The value of an expression, once the page has redrawn."""
        self.page.evaluate(NEXT_FRAME)
        return self.page.evaluate(expression)

    def state(self, name):
        return self.read(f"explorer.state.{name}")

    def paths(self):
        return self.read("explorer.runs.map((run) => run.rows.map((row) => row.slice(0, 2)))")

    def outcomes(self):
        return self.read("[...document.querySelectorAll('.on .outcome')].map((e) => e.textContent)")

    def pixel(self, point):
        """Where a point of the plane lies in the window."""
        box = self.page.locator("#map").bounding_box()
        x, y = self.read(f"explorer.mapFrame.pixel({list(point)})")
        return box["x"] + x, box["y"] + y

    def enter(self, label, text):
        field = self.page.get_by_role("textbox", name=label)
        field.fill(text)
        field.press("Enter")

    def notice(self):
        return self.read("document.querySelector('#notice').textContent")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def swipe(self, before, after):
        """With a finger at each point. It takes several moves, as a browser needs to scroll."""
        device = self.page.context.new_cdp_session(self.page)
        moves = [("touchMove", fingers) for fingers in np.linspace(before, after, 7)[1:].tolist()]
        for kind, fingers in (("touchStart", before), *moves, ("touchEnd", [])):
            points = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(fingers)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def centre(self, locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def copied(self, button):
        self.page.get_by_role("button", name=button).click()
        text = self.page.locator("#copied textarea").input_value()
        self.page.keyboard.press("Escape")
        return text


@pytest.fixture(scope="package")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, or the text of a document, from a file."""
    pages, problems = [], []

    def open_tab(report, fragment="", **device):
        path = tmp_path / f"page-{len(pages)}.html"
        path.write_text(report if isinstance(report, str) else report.to_html(), "utf-8")
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}} | device)
        pages.append(page)
        page.set_default_timeout(15_000)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: message.type == "error" and problems.append(message))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or problems.append(r.url))
        page.goto(f"{path.as_uri()}#{fragment}")
        return Tab(page)

    yield open_tab
    for page in pages:
        page.close()
    assert not problems


def explore(surface=None, *optimizers, **options):
    return build(Explore(surface=surface, optimizers=optimizers, **options))


@pytest.fixture(scope="package")
def beale():
    return explore("beale", "sgd", "adam", "dmadam", steps=200)


@pytest.fixture(scope="package")
def everything():
    return explore(steps=30, tune="off")
