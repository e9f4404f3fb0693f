// Where one optimizer ends from every start of the map: first coarsely, then finer and finer.

import { inBackground } from "./background.js";
import { blend, channels } from "./colours.js";
import { colourDot, element, find } from "./dom.js";
import { problemOf, walk } from "./runs.js";
import { allowedStart } from "./state.js";

/** Cells along the longer side. A change waits for the first two, so that a drag shows something. */
const SIDES = [8, 24, 64, 160, 320];
const PATIENCE_MS = 50;
const GREYS = { moving: 0.13, diverged: 0.92, undefined: 0.66 };
const PALEST = 0.3;

export class Basins {
  canvas = find("#basins");
  /** What is painted: the frame, the size of the grid, and how each cell's run ended. */
  shown = null;
  #wanted = null;
  #working = false;
  #painted;
  /** For each surface, where runs have come to rest, so that a basin keeps its hue. */
  #ends = new WeakMap();

  constructor(painted) {
    this.#painted = painted;
  }

  show({ surface, noise, batch, values, basins }, frame, theme) {
    const keys = [surface, noise, batch, values[basins], theme, String(frame.view), frame.width];
    this.canvas.hidden = find("#basin-key").hidden = basins < 0;
    if (basins >= 0 && this.#wanted?.keys.every((key, i) => key === keys[i])) return;
    // A picture of another place would mislead. One of other settings is replaced in a moment.
    if (
      basins < 0 ||
      this.shown?.surface !== surface ||
      String(this.shown.frame.view) !== keys[5]
    ) {
      this.shown = null;
      this.canvas.width = 1;
    }
    const optimizer = model.optimizers[basins];
    const job = { keys, surface, noise, batch, frame, theme, optimizer, values: values[basins] };
    this.#wanted = optimizer ? job : null;
    if (optimizer && !this.#working) inBackground(this.#work());
    this.#working ||= Boolean(optimizer);
  }

  *#work() {
    for (let job = null; this.#wanted && job !== this.#wanted; ) {
      job = this.#wanted;
      const [problem, began] = [problemOf(job), performance.now()];
      for (const [level, side] of SIDES.entries()) {
        const late = () => level > 1 || (level > 0 && performance.now() - began > PATIENCE_MS);
        const grid = yield* this.#sweep(job, problem, side, () => job !== this.#wanted && late());
        if (!grid || job.keys[5] !== this.#wanted?.keys[5]) break;
        // The first grid is skipped where the second will follow at once.
        if (level || 10 * (performance.now() - began) > PATIENCE_MS) this.#paint(job, grid);
      }
    }
    this.#working = false;
  }

  *#sweep({ surface, frame, optimizer, values }, problem, side, abandoned) {
    const cell = Math.max(frame.width, frame.height) / side;
    const [columns, rows] = [frame.width, frame.height].map((length) => Math.ceil(length / cell));
    const cells = [];
    for (let i = 0; i < columns * rows; i++) {
      if (abandoned()) return null;
      const shares = [((i % columns) + 0.5) / columns, (Math.floor(i / columns) + 0.5) / rows];
      const start = frame.point([shares[0] * frame.width, shares[1] * frame.height]);
      if (allowedStart(surface, start).reason) continue;
      const ended = walk(problem, optimizer, values, start);
      const [code, at] = surface.ending(...ended);
      const { name } = model.outcomes[code];
      const end = name in GREYS ? -1 : this.#endNear(surface, ended[2], name === "reached");
      cells.push({ i, start, name, at, end });
      yield;
    }
    return { columns, rows, cells };
  }

  /** The number of the minimum at a point. Those at f* come first. */
  #endNear(surface, [x, y], reached) {
    if (!this.#ends.has(surface)) this.#ends.set(surface, [...surface.minima]);
    const ends = this.#ends.get(surface);
    const away = ends.map((end) => Math.abs(end[0] - x) + Math.abs(end[1] - y));
    const lowest = away.slice(0, surface.minima.length);
    if (reached) return Math.max(lowest.indexOf(Math.min(...lowest)), 0);
    const near = away.findIndex((d, i) => i >= lowest.length && d < surface.size / 100);
    const place = near >= 0 || ends.length > 300 ? near : ends.push([x, y]) - 1;
    return Math.max(place, lowest.length) + !lowest.length;
  }

  #paint({ surface, frame, theme }, grid) {
    const { columns, rows, cells } = grid;
    const [paper, ink] = [theme.paper, theme.ink].map(channels);
    const [first, ...others] = model.appearance.hues.map((slot) => channels(theme.palette[slot]));
    const hueOf = (end) => (end ? others[(end - 1) % others.length] : first);
    const image = new ImageData(columns, rows);
    const named = new Map();
    for (const { i, name, at, end } of cells) {
      const slowness = name === "reached" ? Math.log1p(at) / Math.log1p(model.steps) : 0.3;
      const full = end < 0 ? blend(paper, ink, GREYS[name]) : hueOf(end);
      image.data.set(
        [...(end < 0 ? full : blend(full, paper, (1 - PALEST) * slowness ** 2)), 255],
        4 * i,
      );
      named.set(name, (named.get(name) ?? new Map()).set(end, full));
    }
    Object.assign(this.canvas, { width: columns, height: rows });
    this.canvas.getContext("2d").putImageData(image, 0, 0);
    const entries = model.outcomes.flatMap(({ name, words }) => {
      const colours = [...(named.get(name)?.values() ?? [])].slice(0, 4).map((c) => `rgb(${c})`);
      const text = name === "reached" ? `${words} (fainter is slower)` : words;
      return colours.length ? { text, colours } : [];
    });
    const spans = entries.map(({ text, colours }) =>
      element("span", {}, ...colours.map(colourDot), text),
    );
    find("#basin-key").replaceChildren(...spans);
    this.shown = { surface, frame, entries, ...grid };
    this.#painted();
  }
}
