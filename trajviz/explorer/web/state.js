// What the reader has chosen, and which choices are valid. A view is [left, right, bottom, top].

import { significant } from "./numbers.js";
import { surfaceOf } from "./surfaces.js";

export const MOST_STARTS = 64;

export const NOISE = {
  name: "noise",
  low: 0,
  high: Infinity,
  brackets: "[)",
  expected: "a number from 0 up",
};

export function openingState(surface = surfaceOf(model.tabs[model.opening])) {
  return {
    surface,
    starts: surface.starts,
    noise: model.noise,
    batch: surface.data?.batch ?? 0,
    on: model.optimizers.map((optimizer) => optimizer.on),
    values: surface.values,
    /** The values as they were when they were last tuned. */
    tuned: surface.values,
    step: model.steps,
    view: surface.view,
    /** In 3D, the elevation and the azimuth. */
    camera: null,
    /** The positions of the optimizers whose basins are shown, and that is picked out, or -1. */
    basins: -1,
    picked: -1,
  };
}

/** The changes that go with another constant or angle. What the reader has moved stays put. */
export function withSurface(state, surface) {
  const kept = state.starts.map((start) => allowedStart(surface, start).start).filter(Boolean);
  return {
    surface,
    starts: state.starts === state.surface.starts || !kept.length ? surface.starts : kept,
    view: state.view === state.surface.view ? surface.view : state.view,
  };
}

export function batchRange({ count, order }) {
  const expected = `a whole number from 1 to ${order.most}, or ${count} for all the rows`;
  return { name: "batch", expected, allows: (n) => n === count || allows(whole(1, order.most), n) };
}

export const whole = (low, high) => ({ low, high, brackets: "[]", whole: true });

export function allows(range, value) {
  if (range.allows) return range.allows(value);
  const above = range.brackets[0] === "[" ? value >= range.low : value > range.low;
  const below = range.brackets[1] === "]" ? value <= range.high : value < range.high;
  return above && below && (!range.whole || Number.isInteger(value));
}

/** The nearest allowed `start`, or null; and if that is not the point itself, the `reason`. */
export function allowedStart(surface, point) {
  const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) > 1e-12 * surface.size;
  const inside = surface.intoDomain(...point);
  const feasible = surface.intoConstraint(...inside);
  const start = apart(feasible, point) ? feasible : point;
  if (!Number.isFinite(surface.value(...start))) {
    return { start: null, reason: "No run can start there: f has no value in the hatched area." };
  }
  if (start === point) return { start };
  const region = apart(feasible, inside)
    ? surface.constraintName
    : "the domain, outside which the map is faded";
  return { start, reason: `A start must lie in ${region}, so this one is on the edge.` };
}

/** The view, widened where it has to be to show the points. */
export function holding(view, points) {
  const wider = [0, 1].flatMap((axis) => {
    const [low, high] = view.slice(2 * axis);
    const [values, margin] = [points.map((point) => point[axis]), 0.06 * (high - low)];
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return [least < low ? least - margin : low, most > high ? most + margin : high];
  });
  return String(wider) === String(view) ? view : wider.map((edge) => significant(edge, 10));
}

/** Whether the view is neither so small that rounding shows, nor absurdly large. */
export function allowsView(surface, view) {
  return [0, 2].every((axis) => {
    const span = view[axis + 1] - view[axis];
    const zoom = span / (surface.view[axis + 1] - surface.view[axis]);
    return zoom > 1e-7 && zoom < 200 && span > 1e-8 * Math.abs(view[axis]);
  });
}
