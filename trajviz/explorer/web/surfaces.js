// The page's surfaces. One with data is a mean over rows, and each step may see a few of them.

import { sequence, unpacked } from "./numbers.js";

const meanOf = (loss, rows) => (x, y) => {
  let total = 0;
  for (const row of rows) total += loss(x, y, row);
  return total / rows.length;
};

const meansOf = (loss, rows) => (x, y) => {
  const totals = [0, 0, 0];
  for (const row of rows) {
    const terms = loss(x, y, row);
    for (let i = 0; i < terms.length; i++) totals[i] += terms[i];
    totals.length = terms.length;
  }
  return totals.map((total) => total / rows.length);
};

/** What an optimizer sees of a mean over rows, when its minibatches are `own` and `other`. */
const over = ({ ofRow, rows, minimum }, own, other) => ({
  minimum,
  value: meanOf(ofRow.value, own),
  gradient: meansOf(ofRow.gradient, own),
  resampled: meansOf(ofRow.gradient, other),
  hessian: meansOf(ofRow.hessian, rows),
});

/** A function from the step to the surface as an optimizer then sees it. */
export function bySteps(surface, batch, streams) {
  if (!isBatched(surface, batch)) return () => surface;
  const rowsAt = (step) => (stream) =>
    Array.from(stream.subarray(step * batch, (step + 1) * batch), (row) => surface.rows[row]);
  const steps = sequence(model.steps, (step) => over(surface, ...streams.map(rowsAt(step))));
  return (t) => steps[t - 1];
}

export const isBatched = ({ data }, batch) => Boolean(data) && batch < data.count;

function completed(tab, choice, { code, ...variant }) {
  const made = ([name, [maker, ...numbers]]) => [name, model.makers[maker](...numbers)];
  const ofRow = Object.fromEntries(Object.entries(code).map(made));
  const surface = { ...tab, ...variant, ...ofRow, tab, choice, resampled: ofRow.gradient };
  if (!tab.data) return surface;
  const rows = unpacked(tab.data.cells, Float64Array, tab.data.count);
  return Object.assign(surface, { ofRow, rows }, over({ ...surface, ofRow, rows }, rows, rows));
}

/** The surface of a tab with a value for each of its axes, or null if there is none. */
export function surfaceOf(tab, choice = tab.opening) {
  const places = tab.axes.map(({ stops }, i) => stops.indexOf(choice[i]));
  const index = places.reduce((before, place, i) => before * tab.axes[i].stops.length + place, 0);
  const variant = !places.includes(-1) && tab.variants[index];
  if (!variant) return null;
  variant.surface ??= completed(tab, choice, variant);
  return variant.surface;
}
