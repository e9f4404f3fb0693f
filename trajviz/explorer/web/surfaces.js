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

/** Completes a surface. `atStep(t)` is what an optimizer sees of it in that step. */
function complete(surface) {
  const { value, gradient, hessian, data } = surface;
  Object.assign(surface, { resampled: gradient, atStep: () => surface });
  if (!data) return surface;
  const rows = unpacked(data.cells, Float64Array, data.count);
  const over = (own, other) => ({
    minimum: surface.minimum,
    value: meanOf(value, own),
    gradient: meansOf(gradient, own),
    resampled: meansOf(gradient, other),
    hessian: meansOf(hessian, rows),
  });
  Object.assign(surface, over(rows, rows));
  if (!data.order) return surface;
  const order = unpacked(data.order, Uint16Array, 2 * model.steps);
  const batch = (index) => Array.from(order[index], (row) => rows[row]);
  const steps = sequence(model.steps, (step) => over(batch(2 * step), batch(2 * step + 1)));
  return Object.assign(surface, { atStep: (t) => steps[t - 1] });
}

export const SURFACES = model.surfaces.map(complete);
