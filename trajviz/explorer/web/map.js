// The paths on their surface, with landmarks and arrows.

import { blankContext, Frame, write } from "./frame.js";
import { brief, clamp, ticks } from "./numbers.js";
import { drawFuture, drawLines, drawMarker, polyline, segment, stroke, thinned } from "./pens.js";
import { stepOf } from "./runs.js";

const ARROWHEAD = "M0 0L-1 .42L-.78 0L-1 -.42Z";
const MOST_DISTORTION = 3.5;
const [SHORTEST_STEP, DOWNHILL] = [30, 46];

/** The view, widened to fill the canvas with equal scales unless the surface is very oblong. */
export function mapFrame({ clientWidth: width, clientHeight: height }, { surface, view }) {
  const spans = ([left, right, bottom, top]) => [right - left, top - bottom];
  const [homeX, homeY] = spans(surface.view);
  if (Math.max(homeX / homeY, homeY / homeX) > MOST_DISTORTION) {
    return new Frame(view, 0, 0, width, height);
  }
  const [spanX, spanY] = spans(view);
  const unit = Math.max(spanX / width, spanY / height);
  const [padX, padY] = [(unit * width - spanX) / 2, (unit * height - spanY) / 2];
  const widened = [view[0] - padX, view[1] + padX, view[2] - padY, view[3] + padY];
  return new Frame(widened, 0, 0, width, height);
}

export function drawMap(canvas, frame, scene) {
  const { state, runs, pens, theme, pointed } = scene;
  const context = blankContext(canvas);
  const weight = clamp(frame.width / 800, 0.72, 1.15);
  const { domain, constraint } = state.surface;
  drawRegion(context, frame, domain, `${theme.paper}77`, theme.contour);
  if (constraint) drawRegion(context, frame, constraint, `${theme.muted}29`, theme.ink);
  drawTicks(context, frame, state.surface.variables, theme);
  const drawn = runs.map((run, i) => {
    const [pen, opacity] = [thinned(pens[i], weight), scene.opacity(run)];
    context.globalAlpha = opacity;
    return { pen, opacity, line: pathSoFar(context, frame, run, pen, state) };
  });
  drawLines(context, drawn, { ...theme, lit: theme.lit || state.basins >= 0 });
  const ends = drawn.map(({ line }) => line.exit);
  runs.forEach((run, i) => {
    context.globalAlpha = scene.opacity(run);
    if (!(run.failed && ends[i])) drawMilestones(context, frame, run, drawn[i].pen, scene);
    if (!ends[i] && state.step < run.rows.length - 1)
      drawArrows(context, frame, run, pens[i], scene);
    drawHead(context, frame, run, ends[i], thinned(pens[i], weight), scene);
    if (pointed.step < run.rows.length) {
      const look = { size: 8, colour: pens[i].colour, edge: theme.ink };
      drawMarker(
        context,
        model.appearance.shapes.circle,
        frame.pixel(run.rows[pointed.step]),
        look,
      );
    }
  });
  context.globalAlpha = 1;
  // A start beyond the view waits at the edge, in its direction.
  const held = (point) =>
    frame.pixel(point).map((px, i) => clamp(px, 0, [frame.width, frame.height][i]));
  drawLandmarks(
    context,
    (point) => (state.starts.includes(point) ? held(point) : frame.pixel(point)),
    state,
    theme,
  );
}

/** The border of a box or a disc, with a veil over all that lies outside. */
function drawRegion(context, frame, outline, veil, edge) {
  const border = new Path2D(`M${outline.map((point) => frame.pixel(point)).join("L")}Z`);
  const outside = new Path2D(border);
  outside.rect(0, 0, frame.width, frame.height);
  context.fillStyle = veil;
  context.fill(outside, "evenodd");
  stroke(context, border, edge, 1);
}

function drawTicks(context, frame, [across, up], theme) {
  const [left, right, bottom, top] = frame.view;
  context.fillStyle = theme.muted;
  const widthOf = (value) => context.measureText(brief(value, 11)).width;
  const widest = Math.max(...ticks(left, right, frame.width / 80).map(widthOf));
  for (const value of ticks(left, right, frame.width / Math.max(80, 1.8 * widest))) {
    const [x, room] = [frame.x(value), Math.max(36, widest / 2 + 16)];
    if (x < room || x > frame.right - room - context.measureText(across).width) continue;
    context.fillRect(x - 0.5, frame.bottom - 5, 1, 5);
    write(context, brief(value, 11), x, frame.bottom - 8, "center", "bottom");
  }
  for (const value of ticks(bottom, top, frame.height / 70)) {
    const y = frame.y(value);
    if (y < 32 || y > frame.bottom - 26) continue;
    context.fillRect(0, y - 0.5, 5, 1);
    write(context, brief(value, 11), 9, y, "left", "middle");
  }
  Object.assign(context, { fillStyle: theme.ink, font: "italic 13px system-ui, sans-serif" });
  write(context, across, frame.right - 10, frame.bottom - 7, "right", "bottom");
  write(context, up, 9, 8, "left", "top");
}

/** Draws what is still to come, and returns the line up to now. */
function pathSoFar(context, frame, run, pen, { step }) {
  const [now, last] = [stepOf(run, step), run.rows.length - 1];
  if (now < last) drawFuture(context, polyline(frame, run.xs, run.ys, last, run.failed), pen);
  return polyline(frame, run.xs, run.ys, now, run.failed && now === last);
}

function drawMilestones(context, frame, run, pen, { state, theme }) {
  for (const step of model.appearance.milestones.filter((t) => t < stepOf(run, state.step))) {
    drawMarker(context, pen.marker, frame.pixel(run.rows[step]), { ...pen, edge: theme.paper });
  }
}

/** An outlined marker where the run stands, an arrow where it left, a cross where it failed. */
function drawHead(context, frame, run, exit, pen, { state, theme }) {
  const look = { colour: pen.colour, edge: theme.ink };
  if (exit) {
    const angle = Math.atan2(exit[3] - exit[1], exit[2] - exit[0]);
    return drawMarker(context, ARROWHEAD, exit.slice(2), { ...look, size: 17, angle });
  }
  const now = stepOf(run, state.step);
  const over = now === run.rows.length - 1;
  const outline = over && run.failed ? model.appearance.shapes.cross : pen.marker;
  const size = over && run.reached ? 5 : 1.4 * pen.size;
  drawMarker(context, outline, frame.pixel(run.rows[now]), { ...look, size });
}

/** The downhill direction, and the next step: to scale, unless it would be too short to see. */
function drawArrows(context, frame, run, pen, { state, theme }) {
  const [here, next] = run.rows.slice(state.step, state.step + 2);
  const [x, y] = frame.pixel(here);
  const arrow = ([dx, dy], lengthFor, width, head) => {
    const [across, down] = [dx * frame.scaleX, -dy * frame.scaleY];
    const [length, angle] = [Math.hypot(across, down), Math.atan2(down, across)];
    if (!length) return;
    const at = (distance) => [x + distance * Math.cos(angle), y + distance * Math.sin(angle)];
    const shaft = segment(x, y, ...at(lengthFor(length) - 0.7 * head.size));
    stroke(context, shaft, theme.paper, width + 2);
    stroke(context, shaft, head.edge, width);
    drawMarker(context, ARROWHEAD, at(lengthFor(length)), { ...head, angle });
  };
  const downhill = state.surface.gradient(here[0], here[1]).map((slope) => -slope);
  arrow(downhill, () => DOWNHILL, 1, { size: 9, colour: theme.paper, edge: theme.ink });
  const visible = (length) => clamp(length, SHORTEST_STEP, frame.width + frame.height);
  const move = [next[0] - here[0], next[1] - here[1]];
  arrow(move, visible, 2.4, { size: 10, colour: pen.colour, edge: pen.colour });
}

export function drawLandmarks(context, pixelAt, { surface, starts }, { ink, paper }) {
  const { star, circle } = model.appearance.shapes;
  const [colour, edge] = surface.known ? [ink, paper] : [paper, ink];
  for (const minimum of surface.minima) {
    drawMarker(context, star, pixelAt(minimum), { size: 20, colour, edge });
  }
  for (const at of starts.map(pixelAt)) {
    drawMarker(context, circle, at, { size: 32, colour: `${ink}18`, edge: `${ink}30` });
    drawMarker(context, circle, at, { size: 13, colour: paper, edge: ink, rim: 2.2 });
  }
}
