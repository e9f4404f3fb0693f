// The state, what follows from it, and one redraw per frame. `model` is written by Python.

import { chartFrame, chartOf, drawChart } from "./chart.js";
import { contourPainter } from "./contours.js";
import { buildControls } from "./controls.js";
import { find, setStyles, setText } from "./dom.js";
import { fromFragment } from "./fragment.js";
import { connectGestures } from "./gestures.js";
import { ADDRESSED, connectHeader, linkTo, showHeader } from "./header.js";
import { connectHover } from "./hover.js";
import { drawMap, mapFrame } from "./map.js";
import { pensFor } from "./pens.js";
import { Player } from "./player.js";
import { showReadout } from "./readout.js";
import { followAll } from "./runs.js";

const CAUSES_OF_PATHS = ["surface", "start", "noise", "on", "values"];

class Explorer {
  state = fromFragment(location.hash);
  /** The step or the optimizer under the pointer. */
  pointed = {};
  #map = find("#map");
  #chart = find("#chart");
  #paintContours = contourPainter(find("#contours"));
  #drawn = {};
  #showControls;
  #request;
  #addressTimer;

  constructor() {
    setStyles(document.documentElement, { rows: Math.min(model.optimizers.length, 6) });
    this.player = new Player(this);
    connectHeader(this);
    connectGestures(this.#map, this);
    connectHover(this.#map, this.#chart, this);
    addEventListener("hashchange", () => this.update(fromFragment(location.hash)));
    const dark = matchMedia("(prefers-color-scheme: dark)");
    dark.addEventListener("change", () => this.#setTheme(dark.matches));
    find("#theme").addEventListener("click", () =>
      this.#setTheme(this.theme !== model.appearance.themes.dark),
    );
    this.#setTheme(dark.matches && !model.appearance.vivid);
    this.draw();
    const resized = new ResizeObserver(() => this.#drawSoon());
    for (const canvas of [this.#map, this.#chart]) resized.observe(canvas);
  }

  get mapFrame() {
    return mapFrame(this.#map, this.state);
  }

  get chartFrame() {
    return chartFrame(this.#chart, this.chart);
  }

  update(changes) {
    this.state = { ...this.state, ...changes };
    this.#drawSoon();
    // Browsers limit how often the address may change.
    clearTimeout(this.#addressTimer);
    if (!ADDRESSED) return;
    this.#addressTimer = setTimeout(() => history.replaceState(null, "", linkTo(this.state)), 150);
  }

  point(pointed) {
    const { step, optimizer } = this.pointed;
    if (pointed.step !== step || pointed.optimizer !== optimizer) this.#drawSoon();
    this.pointed = pointed;
  }

  /** Pointing at an optimizer's name dims the others. */
  opacity(run) {
    const chosen = this.runs.find(({ optimizer }) => optimizer === this.pointed.optimizer);
    return chosen && chosen !== run ? 0.25 : 1;
  }

  draw() {
    cancelAnimationFrame(this.#request);
    this.#request = null;
    const { state } = this;
    if (CAUSES_OF_PATHS.some((name) => state[name] !== this.#drawn[name])) {
      this.runs = followAll(state);
      this.chart = chartOf(state, this.runs);
    }
    if (state.surface !== this.#drawn.surface) this.#showControls = buildControls(this);
    this.#drawn = state;
    const optimizers = this.runs.map((run) => run.optimizer);
    this.pens = pensFor(optimizers, this.theme);
    this.#showText();
    // A notebook may lay its cell out only after the page has loaded.
    if (!(this.#map.clientWidth && this.#map.clientHeight)) return;
    this.#paintContours(state.surface, this.mapFrame, this.theme);
    drawMap(this.#map, this.mapFrame, this);
    drawChart(this.#chart, this.chartFrame, this);
  }

  #showText() {
    const { state } = this;
    showHeader(state);
    showReadout(this);
    this.#showControls();
    this.player.show(state);
    setText(find("#quantity"), this.chart.caption);
    find("#arrows").hidden = state.step === model.steps;
    find("#hint").hidden = state.step < model.steps || state.start !== state.surface.start;
  }

  #drawSoon() {
    this.#request ??= requestAnimationFrame(() => this.draw());
  }

  #setTheme(dark) {
    const scheme = dark ? "dark" : "light";
    this.theme = model.appearance.themes[scheme];
    const { paper, ink, muted, contour, heights, lit } = this.theme;
    const colours = { paper, ink, muted, contour: lit ? "#9aa4b3" : contour, ground: heights };
    setStyles(document.documentElement, { ...colours, scheme });
    this.#drawSoon();
  }
}

globalThis.explorer = new Explorer();
