// Reading, rounding and writing numbers.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const significant = (value, digits) => Number(value.toPrecision(digits));

export const sequence = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** The value without the digits that are finer than `resolution`. */
export function roundTo(value, resolution) {
  const unit = 10 ** Math.floor(Math.log10(resolution));
  return significant(Math.round(value / unit) * unit, 14);
}

/** Exactly `count` numbers with commas between, or null. */
export function parseNumbers(text, count) {
  const parts = (text ?? "").replaceAll("−", "-").split(",");
  const numbers = parts.map((part) => (part.trim() ? Number(part) : NaN));
  return numbers.length === count && numbers.every((n) => Math.abs(n) <= 1e100) ? numbers : null;
}

/** One number, or NaN. A comma is a decimal one, unless it may be between thousands. */
export function parseNumber(text) {
  const ambiguous = /^\s*-?[1-9]\d{0,2},\d{3}\s*$/.test(text);
  return parseNumbers(ambiguous ? "" : text?.replace(",", "."), 1)?.[0] ?? NaN;
}

/** The significant digits that tell a point from one a pixel away, and at least four. */
export const digitsFor = ([x, y], { scaleX, scaleY }) =>
  clamp(Math.ceil(Math.log10(Math.max(Math.abs(x) * scaleX, Math.abs(y) * scaleY, 1))) + 1, 4, 15);

/** Short text that reads back as the same number. */
export function exact(value) {
  const plain = value === 0 || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6);
  return plain ? String(value) : value.toExponential().replace("e+", "e");
}

export function brief(value, digits = 3) {
  if (Number.isNaN(value)) return "undefined";
  const rounded = significant(value, digits);
  const tiny = rounded !== 0 && Math.abs(rounded) < 1e-3;
  const text = tiny ? rounded.toExponential() : exact(rounded);
  return text.replace("Infinity", "∞").replaceAll("-", "−");
}

export const briefList = (values, digits) => values.map((v) => brief(v, digits)).join(", ");

export function powerOfTen(exponent) {
  const raised = String(exponent).replace(/./g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻");
  return ["1", "10"][exponent] ?? `10${raised}`;
}

/** About `count` round values between the limits. */
export function ticks(low, high, count, finest = 0) {
  const rough = Math.max((high - low) / Math.max(count, 2), finest);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const stride = decade * [1, 2, 5, 10].find((factor) => factor * decade >= 0.8 * rough);
  const first = Math.ceil(low / stride);
  return sequence(Math.floor(high / stride) - first + 1, (i) => (first + i) * stride);
}

/** Packed numbers of some `Kind`, in `count` equal parts. */
export function unpacked(text, Kind, count) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const numbers = new Kind(bytes.buffer);
  const width = numbers.length / count;
  return sequence(count, (part) => numbers.subarray(part * width, (part + 1) * width));
}
