// A view of the plane, laid over a box of pixels.

export class Frame {
  constructor(view, left, top, width, height) {
    Object.assign(this, { view, left, top, width, height });
    this.right = left + width;
    this.bottom = top + height;
    this.scaleX = width / (view[1] - view[0]);
    this.scaleY = height / (view[3] - view[2]);
  }

  x(value) {
    return this.left + (value - this.view[0]) * this.scaleX;
  }

  y(value) {
    return this.bottom - (value - this.view[2]) * this.scaleY;
  }

  pixel([x, y]) {
    return [this.x(x), this.y(y)];
  }

  point([px, py]) {
    const [left, , bottom] = this.view;
    return [left + (px - this.left) / this.scaleX, bottom + (this.bottom - py) / this.scaleY];
  }

  holds(px, py) {
    return px >= this.left && px <= this.right && py >= this.top && py <= this.bottom;
  }

  /** The part of a segment that lies in the box, as [ax, ay, bx, by], or null. */
  clip(ax, ay, bx, by) {
    const [dx, dy] = [bx - ax, by - ay];
    const across = [(this.left - ax) / dx, (this.right - ax) / dx];
    const down = [(this.top - ay) / dy, (this.bottom - ay) / dy];
    const enters = Math.max(0, Math.min(...across), Math.min(...down));
    const leaves = Math.min(1, Math.max(...across), Math.max(...down));
    if (!(enters <= leaves)) return null;
    return [ax + enters * dx, ay + enters * dy, ax + leaves * dx, ay + leaves * dy];
  }
}

/** The canvas's context, cleared, as sharp as the screen, and measured in CSS pixels. */
export function blankContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const size = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return Object.assign(context, { font: "11px system-ui, sans-serif", globalAlpha: 1 });
}

export function write(context, text, x, y, textAlign, textBaseline) {
  Object.assign(context, { textAlign, textBaseline }).fillText(text, x, y);
}
