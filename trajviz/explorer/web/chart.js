// The convergence chart: the gap f - f* by step.

import { blankContext, Frame, write } from "./frame.js";
import { brief, clamp, powerOfTen, sequence, ticks } from "./numbers.js";
import { drawFuture, drawLine, drawMarker, polyline, segment, stroke, thinned } from "./pens.js";
import { stepOf } from "./runs.js";

const STEPS = sequence(model.steps + 1, (step) => step);
const MARGIN = { left: 50, top: 8, right: 18, bottom: 24 };

const lowest = (values) => Math.min(...values.filter(Number.isFinite));
const highest = (values) => Math.max(...values.filter(Number.isFinite));

/** Curves and their limits. Runs that failed leave the frame, and do not stretch it. */
export function chartOf({ surface, starts }, runs) {
  const { minimum, tolerance, floor, known } = surface;
  // A run that ends below f*, outside the domain, has no gap to show.
  const logarithmic = !runs.some((run) => run.fs.at(-1) < minimum - tolerance);
  const quantity = logarithmic ? (f) => f - minimum : (f) => f;
  const height = logarithmic
    ? (f) => Math.log10(clamp(Math.abs(f - minimum), floor, 1e290))
    : (f) => clamp(f, -1e290, 1e290);
  const curves = runs.map((run) => run.fs.map(height));
  const sound = curves.filter((_, i) => !runs[i].failed);
  const first = Math.max(...starts.map((start) => height(surface.value(...start))));
  const guide = logarithmic ? Math.log10(tolerance) : minimum;
  const low = Math.min(first, guide, ...sound.map(lowest));
  const span = Math.max(first - low, logarithmic ? 2 : 0) || Math.abs(low) || 1;
  const peak = Math.max(low + span, ...curves.map(highest));
  const high = Math.min(peak, low + span + (logarithmic ? 4 : span));
  const limits = [low - 0.04 * span, high + 0.04 * span];
  const name = logarithmic ? `f − ${known ? "f*" : "best f found"}` : "f";
  const costly = runs.some((run) => run.optimizer.costly);
  const caption = `${name}, by step${costly ? " (steps differ in cost)" : ""}`;
  return { logarithmic, quantity, caption, name, curves, guide, limits };
}

export function chartFrame(canvas, { limits }) {
  const width = canvas.clientWidth - MARGIN.left - MARGIN.right;
  const height = canvas.clientHeight - MARGIN.top - MARGIN.bottom;
  return new Frame([0, model.steps, ...limits], MARGIN.left, MARGIN.top, width, height);
}

export function drawChart(canvas, frame, scene) {
  const { state, runs, pens, chart, theme, pointed } = scene;
  const context = blankContext(canvas);
  drawAxes(context, frame, chart, theme);
  for (const step of [state.step, pointed.step].filter((step) => step < model.steps)) {
    const x = frame.x(step);
    stroke(context, segment(x, frame.top, x, frame.bottom), theme.contour, 1);
  }
  runs.forEach((run, i) => {
    const [curve, pen] = [chart.curves[i], thinned(pens[i], 0.68)];
    const [now, last] = [stepOf(run, state.step), curve.length - 1];
    const at = (step) => frame.pixel([step, clamp(curve[step], ...chart.limits)]);
    const look = { size: pen.size, colour: pen.colour, edge: theme.ink };
    context.globalAlpha = scene.opacity(run);
    if (now < last) drawFuture(context, polyline(frame, STEPS, curve, last), pen);
    drawLine(context, polyline(frame, STEPS, curve, now), pen);
    if (run.failed && now === last) {
      const step = curve.findLastIndex(Number.isFinite);
      drawMarker(context, model.appearance.shapes.cross, at(step), { ...look, size: 10 });
    } else drawMarker(context, pen.marker, at(now), look);
    if (pointed.step <= last)
      drawMarker(context, model.appearance.shapes.circle, at(pointed.step), look);
  });
}

function drawAxes(context, frame, { logarithmic, limits, guide }, theme) {
  const across = (y) => segment(frame.left, y, frame.right, y);
  context.fillStyle = theme.muted;
  for (const value of ticks(...limits, frame.height / 34, logarithmic ? 1 : 0)) {
    const [y, label] = [frame.y(value), logarithmic ? powerOfTen(value) : brief(value, 6)];
    stroke(context, across(y), `${theme.contour}44`, 1);
    write(context, label, frame.left - 7, y, "right", "middle");
  }
  for (const step of ticks(0, model.steps, frame.width / 70, 1)) {
    write(context, step, frame.x(step), frame.bottom + 7, "center", "top");
  }
  stroke(context, across(frame.bottom), theme.contour, 1);
  stroke(context, across(frame.y(guide)), theme.muted, 1, [2, 4]);
}
