// The surface under the paths: its ground and contour lines, shaded pixel by pixel.

import { blend, channels } from "./colours.js";
import { find } from "./dom.js";
import { clamp, sequence } from "./numbers.js";

const DRAFT_DENSITY = 0.4;
const SETTLE_MS = 150;
const TABLE = 1000;
const MOST_TERMS = 3e7;

/** Paints a quick draft while the view moves, and the sharp picture once it rests. */
export function contourPainter(canvas, onPainted) {
  let painted = {};
  let timer;
  return (surface, frame, theme) => {
    const place = String([frame.view, frame.width, frame.height, devicePixelRatio]);
    const moved = surface === painted.surface && theme === painted.theme;
    if (moved && place === painted.place) return;
    const sharpen = () => {
      painted.levelOf = levelling(surface, frame);
      shade(canvas, painted, frame, Math.min(devicePixelRatio, 2));
      onPainted();
    };
    painted = { ...painted, surface, theme, place };
    clearTimeout(timer);
    if (!moved) return sharpen();
    shade(canvas, painted, frame, DRAFT_DENSITY);
    timer = setTimeout(sharpen, SETTLE_MS);
  };
}

/** Heights by row and column. A mean over much data is taken on a coarser grid, and interpolated. */
export function sample(surface, frame, columns, rows) {
  const side = Math.floor(Math.sqrt(MOST_TERMS / (surface.data?.count ?? 0)));
  if (side * side >= columns * rows) return sampleEach(surface, frame, columns, rows);
  const coarse = sampleEach(surface, frame, side, side);
  const cell = (index, count) => {
    const place = ((index + 0.5) / count) * side - 0.5;
    const first = clamp(Math.floor(place), 0, side - 2);
    return [first, place - first];
  };
  const across = sequence(columns, (column) => cell(column, columns));
  const heights = new Float64Array(columns * rows);
  for (let row = 0; row < rows; row++) {
    const [j, v] = cell(row, rows);
    const line = sequence(
      side,
      (i) => (1 - v) * coarse[j * side + i] + v * coarse[(j + 1) * side + i],
    );
    across.forEach(([i, u], column) => {
      heights[row * columns + column] = (1 - u) * line[i] + u * line[i + 1];
    });
  }
  return heights;
}

function sampleEach(surface, { view: [left, right, bottom, top] }, columns, rows) {
  const heights = new Float64Array(columns * rows);
  for (let row = 0; row < rows; row++) {
    const y = top - ((row + 0.5) / rows) * (top - bottom);
    for (let column = 0; column < columns; column++) {
      const x = left + ((column + 0.5) / columns) * (right - left);
      heights[row * columns + column] = surface.value(x, y);
    }
  }
  return heights;
}

/** A map from heights to levels, whose whole values are spaced as `HeightGrid.levels` spaces them. */
function levelling(surface, frame) {
  const heights = sample(surface, frame, 180, 180).filter(Number.isFinite).sort();
  const [base, count] = [heights[0], model.appearance.levels];
  const rise = (share) => heights[Math.floor(share * (heights.length - 1))] - base;
  const top = rise(0.995) || rise(1);
  if (!(top > 1e-13 * Math.abs(base))) return () => 0.5;
  const offset = clamp(rise(0.01), 1e-9 * top, top);
  const span = Math.log1p(top / offset);
  const logOf = (above) => Math.log1p(Math.max(above, 0) / offset) / span;
  const { ranks, spacing } = model.appearance;
  const knots = sequence(ranks + 1, (k) => logOf(rise((0.995 * k) / ranks)));
  const places = sequence(TABLE + 1, (i) => {
    const log = i / TABLE;
    const k = knots.findLastIndex((knot) => knot <= log);
    const rank = k < ranks ? (k + (log - knots[k]) / (knots[k + 1] - knots[k])) / ranks : 1;
    return (
      spacing[0] * log + spacing[1] * rank + (spacing[2] * offset * Math.expm1(span * log)) / top
    );
  });
  const levels = places.map((p) => ((count + 1) * (p - places[0])) / (places[TABLE] - places[0]));
  return (height) => {
    const at = TABLE * Math.min(logOf(height - base), 1);
    const i = Math.min(Math.floor(at), TABLE - 1);
    return levels[i] + (at - i) * (levels[i + 1] - levels[i]);
  };
}

const COVERAGES = 16;

/** Packed pixels for each band, under each share of a contour line. */
function shades(theme, count) {
  const [line, ...ground] = [theme.contour, ...theme.heights].map(channels);
  const fills = sequence(count + 1, (band) => {
    const at = (band / count) * (ground.length - 1);
    const i = Math.min(Math.floor(at), ground.length - 2);
    return blend(ground[i], ground[i + 1], at - i);
  });
  const strength = (theme.lit ? 0.33 : 0.85) / (COVERAGES - 1);
  const mixes = fills.flatMap((fill) =>
    sequence(COVERAGES, (cover) => [...blend(fill, line, strength * cover), 255]),
  );
  return new Uint32Array(new Uint8ClampedArray(mixes.flat()).buffer);
}

function shade(canvas, { surface, theme, levelOf }, frame, density) {
  const [columns, rows] = [frame.width, frame.height].map((n) => Math.ceil(n * density));
  const levels = sample(surface, frame, columns, rows);
  for (let i = 0; i < levels.length; i++) {
    levels[i] = Number.isFinite(levels[i]) ? levelOf(levels[i]) : NaN;
  }
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  const count = model.appearance.levels;
  const fineness = theme.lit ? 16 : 1;
  const palette = shades(theme, count * fineness);
  const steepness = Math.min(columns, rows) / (2.2 * count);
  const [reach, hatch] = [0.5 + 0.35 * density, Math.ceil(8 * density)];
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const i = row * columns + column;
      const level = levels[i];
      if (Number.isNaN(level)) {
        pixels[i] = palette[(row + column) % hatch ? 0 : COVERAGES - 1];
        continue;
      }
      // The slope in levels per pixel turns the distance to a whole level into pixels.
      const dx = levels[column ? i - 1 : i + 1] - level;
      const dy = levels[row ? i - columns : i + columns] - level;
      const away =
        Math.abs(level - clamp(Math.round(level), 1, count)) / Math.sqrt(dx * dx + dy * dy);
      const cover = away < reach ? Math.min(reach - away, 1) : 0;
      const band = Math.min(Math.floor(level * fineness), count * fineness);
      pixels[i] = palette[band * COVERAGES + Math.round(cover * (COVERAGES - 1))];
      if (!theme.lit) continue;
      const [east, north] = [
        steepness * (column ? -dx : dx) || 0,
        steepness * (row ? dy : -dy) || 0,
      ];
      const light = (0.45 * (east - north) + 0.77) / Math.sqrt(1 + east * east + north * north);
      const shadow = clamp(0.85 + 0.2 * light, 0.7, 1);
      for (let channel = 4 * i; channel < 4 * i + 3; channel++) image.data[channel] *= shadow;
    }
  }
  [canvas.width, canvas.height] = [columns, rows];
  canvas.getContext("2d").putImageData(image, 0, 0);
  find("#hatching").hidden = !levels.some(Number.isNaN);
}
