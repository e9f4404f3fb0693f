// A slider over round values, beside a field that takes any allowed one.

import { fromTemplate } from "./dom.js";
import { exact, parseNumbers, sequence, significant } from "./numbers.js";
import { allows } from "./state.js";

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

/** Makes a text field call `accept` with its numbers, and marks it where that returns nothing. */
export function numberField(input, count, accept) {
  let shown;
  input.addEventListener("change", () => {
    const numbers = parseNumbers(input.value, count);
    input.ariaInvalid = String(!(numbers && accept(numbers)));
    if (input.ariaInvalid === "false") shown = null;
  });
  return (numbers) => {
    const text = numbers.map(exact).join(", ");
    if (text !== shown) Object.assign(input, { value: text, ariaInvalid: "false" });
    shown = text;
  };
}

/** `typical` centres the scale. `show` puts a value on display; `onInput` hears of a new one. */
export function slider(range, label, typical, onInput) {
  const node = fromTemplate("slider");
  const [name, track, field] = node.children;
  const allowed = [typical, ...candidates(range, typical)].filter((value) => allows(range, value));
  const stops = [...new Set(allowed)].sort((a, b) => a - b);
  Object.assign(name, { textContent: range.name, title: range.name });
  Object.assign(track, { max: stops.length - 1, ariaLabel: label });
  Object.assign(field, { ariaLabel: `${label}, as a number`, title: range.expected });
  track.addEventListener("input", () => onInput(stops[track.value]));
  const showField = numberField(field, 1, ([value]) => {
    if (allows(range, value)) onInput(value);
    return allows(range, value);
  });
  let shown;
  function show(value) {
    showField([value]);
    if (value === shown) return;
    shown = value;
    track.value = stops.findLastIndex((stop) => stop <= value);
    track.ariaValueText = exact(value);
    track.style.setProperty("--share", track.value / track.max);
  }
  return { node, show };
}
