// The surface in three dimensions: the flat map's picture, draped over its heights.

import { sample } from "./contours.js";
import { Frame } from "./frame.js";
import { clamp } from "./numbers.js";

export const OPENING_CAMERA = [42, -62];
export const ELEVATIONS = { low: 12, high: 88, brackets: "[]" };
export const BASIN_OPACITY = 0.8;

/** The side of the picture and of the grid of heights, and the box's height over its side. */
const [PICTURE, GRID, TALL] = [720, 200, 0.5];
const [DRAFT, REST_MS] = [0.5, 120];

/** The frame in which the flat picture is painted. */
export const groundFrame = ({ view }) => new Frame(view, 0, 0, PICTURE, PICTURE);

/** Heights over a view, from 0 to 1: in proportion or, as in the figures, on a log scale if steep. */
class Terrain {
  constructor(surface, view) {
    Object.assign(this, { surface, view });
    const values = sample(surface, { view }, GRID, GRID);
    const sorted = values.filter(Number.isFinite).sort();
    const rise = (share) => sorted[Math.floor(share * (sorted.length - 1))] - sorted[0];
    const top = rise(1) || 1;
    const offset = rise(0.02) || 1e-6 * top;
    this.logarithmic = top > 8 * rise(0.5) && rise(0.5) > 0;
    const scaled = this.logarithmic ? (above) => Math.log1p(above / offset) : (above) => above;
    this.heightOf = (f) => scaled(clamp(f - sorted[0], 0, top)) / scaled(top);
    this.heights = Float32Array.from(values, this.heightOf);
  }

  /** At shares of the view, from its top left corner. */
  at(u, v) {
    const x = clamp(u * GRID - 0.5, 0, GRID - 1.001);
    const y = clamp(v * GRID - 0.5, 0, GRID - 1.001);
    const i = Math.floor(x);
    const j = Math.floor(y);
    const { heights } = this;
    const k = j * GRID + i;
    const upper = heights[k] + (x - i) * (heights[k + 1] - heights[k]);
    const lower = heights[k + GRID] + (x - i) * (heights[k + GRID + 1] - heights[k + GRID]);
    return upper + (y - j) * (lower - upper);
  }
}

/** An orthographic camera. Like a Frame, it takes points of the plane to pixels and back. */
export class Relief {
  #picture;
  #changed = true;
  #timer;

  constructor(canvas) {
    this.canvas = canvas;
  }

  /** The flat pictures have been painted anew. */
  invalidate() {
    this.#picture = null;
  }

  aim({ surface, view, camera }, width, height) {
    if (this.terrain?.surface !== surface || this.view !== view)
      this.terrain = new Terrain(surface, view);
    this.#changed ||=
      String([camera, width, height]) !== String([this.camera, this.width, this.height]);
    const [up, around] = camera.map((degrees) => (degrees * Math.PI) / 180);
    const unit = Math.min(width / 1.5, height / (1.42 * Math.sin(up) + TALL * Math.cos(up) + 0.04));
    Object.assign(this, { view, camera, width, height, unit });
    [this.cos, this.sin] = [Math.cos(around), Math.sin(around)];
    [this.drop, this.lift] = [unit * Math.sin(up), unit * TALL * Math.cos(up)];
    [this.scaleX, this.scaleY] = [unit / (view[1] - view[0]), unit / (view[3] - view[2])];
  }

  /** The pixel, and how near the camera it is. East and north run from -0.5 to 0.5. */
  project(east, north, z) {
    const [side, near] = [north * this.cos - east * this.sin, east * this.cos + north * this.sin];
    const down = near * this.drop - (z - 0.45) * this.lift;
    return [this.width / 2 + side * this.unit, this.height / 2 + down, near];
  }

  /** NaN outside the view. */
  pixel([x, y]) {
    const [left, right, bottom, top] = this.view;
    const [u, v] = [(x - left) / (right - left), (top - y) / (top - bottom)];
    const inside = Math.max(Math.abs(u - 0.5), Math.abs(v - 0.5)) <= 0.5001;
    return inside ? this.project(u - 0.5, 0.5 - v, this.terrain.at(u, v)) : [NaN, NaN, NaN];
  }

  #nearAt(px, py) {
    const { columns, density, nearness } = this.buffer;
    return nearness[Math.floor(py * density) * columns + Math.floor(px * density)];
  }

  hides([px, py, near]) {
    return this.#nearAt(px, py) > near + 0.04 && this.#nearAt(px, py - 3) > near + 0.04;
  }

  /** NaN where there is no ground. */
  point([px, py]) {
    const [side, near] = [(px - this.width / 2) / this.unit, this.#nearAt(px, py)];
    const [east, north] = [near * this.cos - side * this.sin, near * this.sin + side * this.cos];
    const [left, right, bottom, top] = this.view;
    return [left + (east + 0.5) * (right - left), bottom + (north + 0.5) * (top - bottom)];
  }

  /** Paints a quick draft while anything changes, and the sharp picture once it rests. */
  paint(contours, basins) {
    if (this.#picture && !this.#changed) return;
    this.#picture ??= joined(contours, basins);
    this.#changed = false;
    this.#march(DRAFT);
    clearTimeout(this.#timer);
    const picture = this.#picture;
    const sharpen = () =>
      this.#picture === picture && this.#march(Math.min(devicePixelRatio * 1.5, 2));
    this.#timer = setTimeout(sharpen, REST_MS);
  }

  /** Each column of pixels is filled upwards, along the ground from the front to the back. */
  #march(density) {
    const [columns, rows] = [this.width, this.height].map((length) => Math.ceil(length * density));
    const image = new ImageData(columns, rows);
    const [pixels, picture] = [new Uint32Array(image.data.buffer), this.#picture];
    const nearness = new Float32Array(columns * rows).fill(NaN);
    const { cos, sin, drop, lift, terrain } = this;
    const [stride, middle] = [1 / (this.unit * density), this.height / 2 + 0.45 * lift];
    for (let column = 0; column < columns; column++) {
      const side = ((column + 0.5) / density - this.width / 2) / this.unit;
      let horizon = rows;
      let last = NaN;
      for (let near = 0.71; near > -0.71; near -= stride) {
        const u = near * cos - side * sin + 0.5;
        const v = 0.5 - near * sin - side * cos;
        if (u < 0 || u >= 1 || v < 0 || v >= 1) continue;
        const row = Math.round((middle + near * drop - terrain.at(u, v) * lift) * density);
        const colour = picture[((v * PICTURE) | 0) * PICTURE + ((u * PICTURE) | 0)];
        // Ground that dips below the front edge is seen from underneath.
        const under = row > last && row > horizon;
        const end = Math.min(under ? row : Math.min(last, horizon), rows);
        for (let k = Math.max(under ? last : row, 0); k < end; k++) {
          if (pixels[k * columns + column]) continue;
          pixels[k * columns + column] = under
            ? ((colour >>> 2) & 0x3f3f3f) * 3 + 0xff000000
            : colour;
          nearness[k * columns + column] = near;
        }
        if (row < horizon) horizon = row;
        last = row;
      }
    }
    this.buffer = { columns, density, nearness };
    Object.assign(this.canvas, { width: columns, height: rows });
    this.canvas.getContext("2d").putImageData(image, 0, 0);
  }
}

function joined(contours, basins) {
  const canvas = Object.assign(document.createElement("canvas"), {
    width: PICTURE,
    height: PICTURE,
  });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(contours, 0, 0, PICTURE, PICTURE);
  Object.assign(context, { globalAlpha: BASIN_OPACITY, imageSmoothingEnabled: false });
  if (basins) context.drawImage(basins, 0, 0, PICTURE, PICTURE);
  return new Uint32Array(context.getImageData(0, 0, PICTURE, PICTURE).data.buffer);
}
