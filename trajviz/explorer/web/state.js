// What the reader has chosen, and which choices are valid. A view is [left, right, bottom, top].

import { SURFACES } from "./surfaces.js";

export const NOISE = {
  name: "noise",
  low: 0,
  high: Infinity,
  brackets: "[)",
  expected: "a number from 0 up",
};

export function openingState(surface = SURFACES[model.opening]) {
  return {
    surface,
    start: surface.start,
    noise: model.noise,
    on: model.optimizers.map((optimizer) => optimizer.on),
    values: surface.values,
    step: model.steps,
    view: surface.view,
  };
}

export function allows({ low, high, brackets, whole }, value) {
  const above = brackets[0] === "[" ? value >= low : value > low;
  const below = brackets[1] === "]" ? value <= high : value < high;
  return above && below && (!whole || Number.isInteger(value));
}

/** The nearest start in the domain and the constraint, or null where f has no value. */
export function allowedStart(surface, point) {
  const start = surface.nearestAllowed(...point);
  return Number.isFinite(surface.value(...start)) ? start : null;
}

/** Whether the view is neither so small that rounding shows, nor absurdly large. */
export function allowsView(surface, view) {
  return [0, 2].every((axis) => {
    const span = view[axis + 1] - view[axis];
    const zoom = span / (surface.view[axis + 1] - surface.view[axis]);
    return zoom > 1e-7 && zoom < 1e4 && span > 1e-8 * Math.abs(view[axis]);
  });
}
