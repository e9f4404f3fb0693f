// The state, what follows from it, and one redraw per frame. `model` is written by Python.

import { Basins } from "./basins.js";
import { chartFrame, chartOf, drawChart } from "./chart.js";
import { contourPainter } from "./contours.js";
import { buildControls } from "./controls.js";
import { find, setStyles, setText } from "./dom.js";
import { drawDraped } from "./draped.js";
import { fromFragment } from "./fragment.js";
import { connectGestures } from "./gestures.js";
import { ADDRESSED, connectHeader, linkTo, showHeader } from "./header.js";
import { connectHover } from "./hover.js";
import { drawMap, mapFrame } from "./map.js";
import { inksFor, penOf } from "./pens.js";
import { Player } from "./player.js";
import { showReadout } from "./readout.js";
import { BASIN_OPACITY, groundFrame, Relief } from "./relief.js";
import { followAll } from "./runs.js";
import { connectTools, showTools } from "./tools.js";

const CAUSES_OF_PATHS = ["surface", "starts", "noise", "batch", "on", "values"];

class Explorer {
  state = fromFragment(location.hash);
  /** The step or the optimizer under the pointer. */
  pointed = {};
  basins = new Basins(() => this.#repainted());
  #map = find("#map");
  #chart = find("#chart");
  #relief = new Relief(find("#relief"));
  #paintContours = contourPainter(find("#contours"), () => this.#repainted());
  #drawn = {};
  #inks = new Map();
  #dark;
  #showControls;
  #request;
  #addressTimer;

  constructor() {
    const rows = Math.min(model.optimizers.length + 1, 6);
    setStyles(document.documentElement, { rows, basins: BASIN_OPACITY });
    this.player = new Player(this);
    connectHeader(this);
    connectTools(this);
    connectGestures(this.#map, this);
    connectHover(this.#map, this.#chart, this);
    addEventListener("hashchange", () => this.update(fromFragment(location.hash)));
    const dark = matchMedia("(prefers-color-scheme: dark)");
    dark.addEventListener("change", () => this.#darken(dark.matches));
    find("#theme").addEventListener("click", () => this.#darken(!this.#dark));
    this.#dark = dark.matches && !model.appearance.vivid;
    this.draw();
    const resized = new ResizeObserver(() => this.#drawSoon());
    for (const canvas of [this.#map, this.#chart]) resized.observe(canvas);
  }

  /** The frame of the contours, which in 3D are draped over the surface. */
  get flatFrame() {
    return this.state.camera ? groundFrame(this.state) : mapFrame(this.#map, this.state);
  }

  /** What takes points of the plane to the pixels on screen, and back. */
  get mapFrame() {
    return this.#drawn.camera ? this.#relief : this.flatFrame;
  }

  get chartFrame() {
    return chartFrame(this.#chart, this.chart);
  }

  /** A `passing` change, such as a step of the playback, leaves the address alone. */
  update(changes, { passing = false } = {}) {
    const state = { ...this.state, ...changes };
    if (!state.on[state.picked]) state.picked = -1;
    if (state.basins >= 0 && !state.on[state.basins]) state.basins = state.on.indexOf(true);
    this.state = state;
    this.#drawSoon();
    if (passing || !ADDRESSED) return;
    // Browsers limit how often the address may change.
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => history.replaceState(null, "", linkTo(this.state)), 150);
  }

  point(pointed) {
    const { step, optimizer } = this.pointed;
    if (pointed.step !== step || pointed.optimizer !== optimizer) this.#drawSoon();
    this.pointed = pointed;
  }

  /** Pointing at an optimizer's name, or picking it out, dims the others. */
  opacity(run) {
    const pointed = this.runs.find(({ optimizer }) => optimizer === this.pointed.optimizer);
    const chosen = pointed?.index ?? this.state.picked;
    return chosen >= 0 && chosen !== run.index ? 0.25 : 1;
  }

  draw() {
    cancelAnimationFrame(this.#request);
    this.#request = null;
    const { state } = this;
    if (CAUSES_OF_PATHS.some((name) => state[name] !== this.#drawn[name])) {
      this.runs = followAll(state);
      this.chart = chartOf(state, this.runs);
    }
    if (state.surface.tab !== this.#drawn.surface?.tab) this.#showControls = buildControls(this);
    if (state.view !== this.#drawn.view || state.basins !== this.#drawn.basins)
      this.#relief.invalidate();
    this.#drawn = state;
    this.#applyTheme();
    this.#inks = inksFor(state.on, this.#inks, this.theme);
    this.pens = this.runs.map((run) => penOf(this.#inks.get(run.index), run.optimizer, this.theme));
    this.#showText();
    // A notebook may lay its cell out only after the page has loaded.
    if (!(this.#map.clientWidth && this.#map.clientHeight)) return;
    this.#paintContours(state.surface, this.flatFrame, this.theme);
    this.basins.show(state, this.flatFrame, this.theme);
    if (state.camera) this.#drawRelief();
    else drawMap(this.#map, this.flatFrame, this);
    drawChart(this.#chart, this.chartFrame, this);
  }

  #drawRelief() {
    const relief = this.#relief;
    relief.aim(this.state, this.#map.clientWidth, this.#map.clientHeight);
    relief.paint(find("#contours"), this.basins.shown && this.basins.canvas);
    drawDraped(this.#map, relief, this);
    setText(find("#scale"), relief.terrain.logarithmic ? ", on a log scale" : "");
  }

  #showText() {
    const { state } = this;
    showHeader(state);
    showTools(this);
    showReadout(this);
    this.#showControls();
    this.player.show(state);
    setText(find("#quantity"), this.chart.caption);
    find("#plane").className = state.camera ? "solid" : "flat";
    find("#key").hidden = state.basins >= 0;
    find("#arrows").hidden = state.step === model.steps || Boolean(state.camera);
    find("#hint").hidden = state.step < model.steps || state.starts !== state.surface.starts;
    setText(find("#hint"), state.camera ? "Drag to turn" : "Drag the start");
  }

  #drawSoon() {
    this.#request ??= requestAnimationFrame(() => this.draw());
  }

  #repainted() {
    this.#relief.invalidate();
    if (this.state.camera) this.#drawSoon();
  }

  #darken(dark) {
    this.#dark = dark;
    this.#drawSoon();
  }

  #applyTheme() {
    const name = this.state.camera ? "vivid" : this.#dark ? "dark" : "light";
    if (this.theme === model.appearance.themes[name]) return;
    this.theme = model.appearance.themes[name];
    const { paper, ink, muted, contour, heights, lit } = this.theme;
    const colours = { paper, ink, muted, contour: lit ? "#9aa4b3" : contour, ground: heights };
    setStyles(document.documentElement, { ...colours, scheme: name === "dark" ? name : "light" });
  }
}

globalThis.explorer = new Explorer();
