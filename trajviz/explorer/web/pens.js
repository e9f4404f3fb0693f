// Lines, markers and arrows, in the pens of the printed figures.

const PIXELS_PER_POINT = 1.7;

/** How many frames across get the whole pen. The rest is a scribble, and slow unless it is thin. */
const BOLD_CROSSINGS = 2.5;

/** A pen for each optimizer: its own colour unless that is taken, and thin over thick. */
export function pensFor(optimizers, theme) {
  const { inks, piles } = model.appearance;
  const pile = piles[Math.min(optimizers.length, piles.length) - 1];
  const wanted = optimizers.map(({ ink }) => ink);
  const free = [...inks.keys()].filter((ink) => !wanted.includes(ink));
  return wanted.map((own, rank) => {
    const { slot, marker } = inks[wanted.indexOf(own) < rank ? (free.shift() ?? own) : own];
    const { width, dashes, size } = pile[rank % pile.length];
    const colour = theme.palette[slot];
    return {
      colour,
      marker,
      dashes,
      width: width * PIXELS_PER_POINT,
      size: size * PIXELS_PER_POINT,
    };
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
