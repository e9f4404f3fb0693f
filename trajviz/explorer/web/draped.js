// The paths, the landmarks and the axes, on the surface in three dimensions.

import { blankContext, Frame, write } from "./frame.js";
import { drawLandmarks } from "./map.js";
import { brief, clamp, ticks } from "./numbers.js";
import { drawFuture, drawLines, drawMarker, polyline, segment, stroke } from "./pens.js";
import { stepOf } from "./runs.js";

const PIXELS_PER_PIECE = 14;

export function drawDraped(canvas, relief, scene) {
  const { state, runs, pens, theme, pointed } = scene;
  const context = blankContext(canvas);
  const screen = new Frame([0, relief.width, -relief.height, 0], 0, 0, relief.width, relief.height);
  const line = (pixels) =>
    polyline(
      screen,
      pixels.map(([x]) => x),
      pixels.map(([, y]) => -y),
      pixels.length - 1,
    );
  drawFloor(context, relief, state.surface.variables, theme);
  for (const outline of [state.surface.domain, state.surface.constraint ?? []]) {
    const pixels = draped(relief, outline).pixels;
    if (pixels.length) stroke(context, line(inSight(relief, pixels)).bold, theme.ink, 1);
  }
  const drawn = runs.map((run, i) => {
    const { pixels, places } = draped(relief, run.rows);
    const opacity = scene.opacity(run);
    context.globalAlpha = opacity;
    // What is still to come, and what a ridge hides, is faint.
    drawFuture(context, line(pixels), pens[i]);
    const sofar = pixels.slice(0, places[stepOf(run, state.step)] + 1);
    return { pen: pens[i], opacity, line: line(inSight(relief, sofar)) };
  });
  drawLines(context, drawn, theme);
  runs.forEach((run, i) => {
    context.globalAlpha = scene.opacity(run);
    const look = { size: 1.4 * pens[i].size, colour: pens[i].colour, edge: theme.ink };
    for (const step of [stepOf(run, state.step), pointed.step].filter((t) => t < run.rows.length)) {
      drawMarker(context, pens[i].marker, relief.pixel(run.rows[step]), look);
    }
  });
  context.globalAlpha = 1;
  drawLandmarks(context, (point) => relief.pixel(point), state, theme);
}

const inSight = (relief, pixels) => pixels.map((p) => (relief.hides(p) ? [NaN, NaN] : p));

/**
 * The pixels of a path, with long steps cut into pieces that follow the ground, and steps under a
 * pixel merged; and the place of each point among them.
 */
function draped(relief, points) {
  const pixels = [];
  let before = points[0];
  const places = points.map((point) => {
    const dx = point[0] - before[0];
    const dy = point[1] - before[1];
    const length = Math.abs(dx * relief.scaleX) + Math.abs(dy * relief.scaleY);
    if (length < 1 && pixels.length) return pixels.length - 1;
    const pieces = clamp(Math.ceil(length / PIXELS_PER_PIECE), 1, pixels.length < 500 ? 60 : 1);
    for (let k = 1; k <= pieces; k++) {
      pixels.push(relief.pixel([before[0] + (k / pieces) * dx, before[1] + (k / pieces) * dy]));
    }
    before = point;
    return pixels.length - 1;
  });
  return { pixels, places };
}

/** Ticks and names along the two edges of the floor that face the camera. */
function drawFloor(context, relief, variables, theme) {
  variables.forEach((name, axis) => {
    const facing = 0.5 * Math.sign([relief.sin, relief.cos][axis] || 1);
    const at = (along, out = 1) =>
      relief.project(...(axis ? [facing * out, along] : [along, facing * out]), 0).slice(0, 2);
    const [low, high] = relief.view.slice(2 * axis);
    const [first, last] = [at(-0.5), at(0.5)];
    stroke(context, segment(...first, ...last), theme.muted, 1);
    context.fillStyle = theme.muted;
    for (const value of ticks(low, high, Math.hypot(last[0] - first[0], last[1] - first[1]) / 90)) {
      const along = (value - low) / (high - low) - 0.5;
      stroke(context, segment(...at(along), ...at(along, 1.025)), theme.muted, 1);
      write(context, brief(value, 11), ...at(along, 1.09), "center", "middle");
    }
    context.fillStyle = theme.ink;
    write(context, name, ...at(0, 1.22), "center", "middle");
  });
}
