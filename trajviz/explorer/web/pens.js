// Lines, markers and arrows, in the pens of the printed figures.

const PIXELS_PER_POINT = 1.7;
const [TURN_PIXELS, CELL_PIXELS] = [9, 4];

/** How many frames across get the whole pen. The rest is a scribble, and slow unless it is thin. */
const BOLD_CROSSINGS = 2.5;

/**
 * The inks of the optimizers that are on, by their positions. Each keeps the one that it had in
 * `before`. A newcomer gets its own unless that is taken, and then the one that is least used.
 */
export function inksFor(on, before, { pens }) {
  const inks = new Map([...before].filter(([index]) => on[index]));
  const newcomers = [...on.keys()].filter((index) => on[index] && !inks.has(index));
  const uses = (ink) => [...inks.values()].filter((taken) => taken === ink).length;
  const own = (index) => model.optimizers[index].ink;
  for (const index of newcomers) if (!uses(own(index))) inks.set(index, own(index));
  for (const index of newcomers.filter((index) => !inks.has(index))) {
    inks.set(
      index,
      [...pens.keys()].reduce((a, b) => (uses(b) < uses(a) ? b : a)),
    );
  }
  return inks;
}

/** The pen of an ink, with any look that the optimizer was given. */
export function penOf(ink, optimizer, { pens }) {
  const pen = { ...pens[ink], ...optimizer.look };
  return { ...pen, width: pen.width * PIXELS_PER_POINT, size: pen.size * PIXELS_PER_POINT };
}

export const thinned = (pen, factor) => ({
  ...pen,
  width: pen.width * factor,
  size: pen.size * Math.sqrt(factor),
});

/**
 * The line through points 0 to `last`, cut to the frame, since a far point would take for ever to
 * dash. `exit` is the segment on which it last left; with `once` it does not come back. NaN leaves
 * a gap. `parts` are the segments that get the whole pen.
 */
export function polyline(frame, xs, ys, last, once = false) {
  const line = { bold: new Path2D(), fine: new Path2D(), exit: null, parts: [] };
  let [ax, ay] = [frame.x(xs[0]), frame.y(ys[0])];
  let [path, length] = [line.bold, 0];
  let inside = frame.holds(ax, ay);
  let joined = false;
  for (let i = 1; i <= last; i++) {
    const bx = frame.x(xs[i]);
    const by = frame.y(ys[i]);
    if (i < last && Math.abs(bx - ax) + Math.abs(by - ay) < 1.5) continue;
    const arrives = frame.holds(bx, by);
    const part = inside && arrives ? [ax, ay, bx, by] : frame.clip(ax, ay, bx, by);
    if (part) {
      const spent = length > BOLD_CROSSINGS * (frame.width + frame.height) && path === line.bold;
      if (spent) path = line.fine;
      if (spent || !joined) path.moveTo(part[0], part[1]);
      if (path === line.bold) line.parts.push(part);
      path.lineTo(part[2], part[3]);
      length += Math.abs(part[2] - part[0]) + Math.abs(part[3] - part[1]);
      line.exit = arrives ? null : part;
      if (line.exit && once) break;
    }
    ax = bx;
    ay = by;
    inside = arrives;
    joined = arrives && Boolean(part);
  }
  return line;
}

/** The small squares of the screen that a line passes through. */
function squaresOf({ parts }) {
  const squares = new Set();
  for (const [ax, ay, bx, by] of parts) {
    const count = Math.ceil((Math.abs(bx - ax) + Math.abs(by - ay)) / CELL_PIXELS);
    for (let k = 1; k <= count; k++) {
      const x = ax + ((bx - ax) * k) / count;
      const y = ay + ((by - ay) * k) / count;
      squares.add(Math.floor(x / CELL_PIXELS) + 4096 * Math.floor(y / CELL_PIXELS));
    }
  }
  return [...squares];
}

/** The lines of which a good part lies under or over another. */
function coinciding(drawn) {
  const [squares, counts] = [drawn.map(({ line }) => squaresOf(line)), new Map()];
  for (const square of squares.flat()) counts.set(square, (counts.get(square) ?? 0) + 1);
  const shared = (own) => own.filter((square) => counts.get(square) > 1).length / own.length;
  return drawn.filter((_, i) => shared(squares[i]) > 0.6);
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

/** Lines over one another. Those that coincide take turns on top, so that all of them show. */
export function drawLines(context, drawn, { lit, paper }) {
  const each = (chosen, draw) =>
    chosen.forEach((line, i) => {
      context.globalAlpha = line.opacity;
      draw(line, i);
    });
  const dashed = ({ pen }) => Number(pen.dashes.length > 0);
  const ordered = drawn.toSorted((a, b) => a.opacity - b.opacity || dashed(a) - dashed(b));
  each(lit ? drawn : [], ({ line, pen }) =>
    stroke(context, line.bold, `${paper}d8`, pen.width + 2),
  );
  each(ordered, ({ line, pen }) => drawLine(context, line, pen));
  const turning = coinciding(drawn.filter(({ opacity }) => opacity === 1));
  each(turning, ({ line, pen }, i) => {
    const turn = TURN_PIXELS / pen.width;
    context.lineDashOffset = -i * TURN_PIXELS;
    stroke(context, line.bold, pen.colour, pen.width, [
      turn,
      Math.max(turning.length - 1, 1) * turn,
    ]);
    context.lineDashOffset = 0;
  });
}

/** What lies after the current step. */
export function drawFuture(context, { bold, fine }, { colour }) {
  for (const path of [bold, fine]) stroke(context, path, `${colour}66`, 1 / devicePixelRatio);
}

export function drawMarker(context, outline, [x, y], { size, colour, edge, rim = 1, angle = 0 }) {
  if (Number.isNaN(x + y)) return;
  const path = new Path2D();
  const [cos, sin] = [size * Math.cos(angle), size * Math.sin(angle)];
  path.addPath(new Path2D(outline), { a: cos, b: sin, c: -sin, d: cos, e: x, f: y });
  context.fillStyle = colour;
  context.fill(path);
  stroke(context, path, edge, rim);
}

export const segment = (ax, ay, bx, by) => new Path2D(`M${ax} ${ay}L${bx} ${by}`);
