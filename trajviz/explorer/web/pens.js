// Lines, markers and arrows, in the pens of the printed figures.

const PIXELS_PER_POINT = 1.7;
const TURN_PIXELS = 9;

/** How many frames across get the whole pen. The rest is a scribble, and slow unless it is thin. */
const BOLD_CROSSINGS = 2.5;

/** A pen for each optimizer: its own unless that is taken, with any look that it was given. */
export function pensFor(optimizers, { pens }) {
  const wanted = optimizers.map(({ ink }) => ink);
  const free = [...pens.keys()].filter((ink) => !wanted.includes(ink));
  return wanted.map((own, rank) => {
    const ink = wanted.indexOf(own) < rank ? (free.shift() ?? own) : own;
    const pen = { ...pens[ink], ...optimizers[rank].look };
    return { ...pen, width: pen.width * PIXELS_PER_POINT, size: pen.size * PIXELS_PER_POINT };
  });
}

export const thinned = (pen, factor) => ({
  ...pen,
  width: pen.width * factor,
  size: pen.size * Math.sqrt(factor),
});

/**
 * The line through points 0 to `last`, cut to the frame, since a far point would take for ever to
 * dash. `exit` is the segment on which it last left; with `once` it does not come back.
 */
export function polyline(frame, xs, ys, last, once = false) {
  const line = { bold: new Path2D(), fine: new Path2D(), exit: null };
  let [ax, ay] = [frame.x(xs[0]), frame.y(ys[0])];
  let [path, length] = [line.bold, 0];
  let inside = frame.holds(ax, ay);
  if (inside) path.moveTo(ax, ay);
  for (let i = 1; i <= last; i++) {
    const bx = frame.x(xs[i]);
    const by = frame.y(ys[i]);
    if (i < last && Math.abs(bx - ax) + Math.abs(by - ay) < 1.5) continue;
    const arrives = frame.holds(bx, by);
    const part = inside && arrives ? [ax, ay, bx, by] : frame.clip(ax, ay, bx, by);
    if (part) {
      const spent = length > BOLD_CROSSINGS * (frame.width + frame.height) && path === line.bold;
      if (spent) path = line.fine;
      if (spent || !inside) path.moveTo(part[0], part[1]);
      path.lineTo(part[2], part[3]);
      length += Math.abs(part[2] - part[0]) + Math.abs(part[3] - part[1]);
      line.exit = arrives ? null : part;
      if (line.exit && once) break;
    }
    ax = bx;
    ay = by;
    inside = arrives;
  }
  return line;
}

export function stroke(context, path, colour, width, dashes = []) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "bevel" });
  context.setLineDash(dashes.map((length) => length * width));
  context.stroke(path);
}

export function drawLine(context, { bold, fine }, { colour, width, dashes }) {
  stroke(context, fine, colour, 1 / devicePixelRatio);
  stroke(context, bold, colour, width, dashes);
}

/** Lines over one another. Solid ones take turns on top, so that coinciding ones all show. */
export function drawLines(context, drawn, { lit, paper }) {
  const each = (chosen, draw) =>
    chosen.forEach((line, i) => {
      context.globalAlpha = line.opacity;
      draw(line, i);
    });
  const solid = drawn.filter(({ pen }) => !pen.dashes.length);
  const dashed = drawn.filter(({ pen }) => pen.dashes.length);
  each(lit ? drawn : [], ({ line, pen }) =>
    stroke(context, line.bold, `${paper}d8`, pen.width + 2),
  );
  each(solid, ({ line, pen }) => drawLine(context, line, pen));
  each(solid.slice(0, -1), ({ line, pen }, i) => {
    const turn = TURN_PIXELS / pen.width;
    context.lineDashOffset = -i * TURN_PIXELS;
    stroke(context, line.bold, pen.colour, pen.width, [turn, (solid.length - 1) * turn]);
    context.lineDashOffset = 0;
  });
  each(dashed, ({ line, pen }) => drawLine(context, line, pen));
}

/** What lies after the current step. */
export function drawFuture(context, { bold, fine }, { colour }) {
  for (const path of [bold, fine]) stroke(context, path, `${colour}66`, 1 / devicePixelRatio);
}

export function drawMarker(context, outline, [x, y], { size, colour, edge, rim = 1, angle = 0 }) {
  const path = new Path2D();
  const [cos, sin] = [size * Math.cos(angle), size * Math.sin(angle)];
  path.addPath(new Path2D(outline), { a: cos, b: sin, c: -sin, d: cos, e: x, f: y });
  context.fillStyle = colour;
  context.fill(path);
  stroke(context, path, edge, rim);
}

export const segment = (ax, ay, bx, by) => new Path2D(`M${ax} ${ay}L${bx} ${by}`);
