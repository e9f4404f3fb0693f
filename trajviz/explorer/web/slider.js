// A slider over round values, beside a field that takes any allowed one.

import { fromTemplate, setStyles } from "./dom.js";
import { notify } from "./notice.js";
import { exact, parseNumber, sequence, significant } from "./numbers.js";
import { allows } from "./state.js";
import { onSlide } from "./touch.js";

const STOPS_PER_DECADE = 24;

function logarithmic(low, high) {
  const count = Math.ceil(STOPS_PER_DECADE * (Math.log10(high) - Math.log10(low)));
  const first = Math.round(STOPS_PER_DECADE * Math.log10(low));
  return sequence(count + 1, (i) => significant(10 ** ((first + i) / STOPS_PER_DECADE), 2));
}

/** Hundredths, and finer ones at the top, where a decay's 0.99 and 0.999 are far apart. */
function linear(low, high) {
  const shares = [...sequence(101, (i) => i / 100), 0.995, 0.998, 0.999, 0.9995, 0.9999];
  return shares.map((share) => significant(low + share * (high - low), 6));
}

function candidates({ low, high, whole, tuned }, typical) {
  const size = Math.abs(typical);
  if (whole) return logarithmic(1, 20 * (size || 5)).map(Math.round);
  if (!tuned && Number.isFinite(high - low)) return linear(low, high);
  if (!size) return [0, ...logarithmic(1e-5, 1e3)];
  const sizes = logarithmic(size / 1e3, Math.max(size * 1e3, tuned ? 0 : 1));
  return [...(tuned ? [] : [0]), ...sizes.map((value) => Math.sign(typical) * value)];
}

/** Hands a field's text to `accept`. Whatever comes of that, the field then shows the true value. */
export function textField(input, accept) {
  let shown;
  input.addEventListener("change", () => {
    const typed = input.value;
    input.value = shown;
    accept(typed);
  });
  return (text) => {
    if (text !== shown) input.value = text;
    shown = text;
  };
}

/** Round values about a typical one. */
export function stopsAbout(range, typical) {
  const allowed = [typical, ...candidates(range, typical)].filter((value) => allows(range, value));
  return [...new Set(allowed)].sort((a, b) => a - b);
}

/**
 * `onInput` hears of a new value. `show` puts one on display, with a mark at `home` and a button
 * that goes back there.
 */
export function slider(range, label, stops, onInput) {
  const node = fromTemplate("slider");
  const [name, track, back, field] = node.children;
  const placeOf = (value) =>
    Math.max(
      stops.findLastIndex((stop) => stop <= value),
      0,
    );
  Object.assign(name, { textContent: range.name, title: range.name });
  Object.assign(track, { max: stops.length - 1, ariaLabel: label });
  Object.assign(field, { ariaLabel: `${label}, as a number`, title: range.expected });
  let shown = [];
  onSlide(track, () => onInput(stops[track.value]));
  back.addEventListener("click", () => onInput(shown[1]));
  const showField = textField(field, (text) => {
    const value = parseNumber(text);
    if (allows(range, value)) onInput(value);
    else notify(`${label} must be ${range.expected}, not “${text}”. It is still ${field.value}.`);
  });
  function show(value, home) {
    showField(exact(value));
    if (value === shown[0] && home === shown[1]) return;
    shown = [value, home];
    Object.assign(track, { value: placeOf(value), ariaValueText: exact(value) });
    setStyles(track, { share: track.value / track.max, home: placeOf(home) / track.max });
    const title = `Back to ${exact(home)}`;
    Object.assign(back, { disabled: value === home, title, ariaLabel: `${title}: ${label}` });
  }
  return { node, show };
}
