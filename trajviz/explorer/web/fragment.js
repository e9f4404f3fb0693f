// The state in the URL's fragment. Only what differs from the opening state is written.

import { parseNumbers } from "./numbers.js";
import { allowedStart, allows, allowsView, NOISE, openingState } from "./state.js";
import { SURFACES } from "./surfaces.js";

const STEP = { low: 0, high: model.steps, brackets: "[]", whole: true };

export function toFragment(state) {
  const opening = openingState(state.surface);
  const entries = new URLSearchParams();
  const changed = (name) => String(state[name]) !== String(opening[name]);
  if (state.surface !== openingState().surface) entries.set("surface", state.surface.word);
  for (const name of ["start", "noise", "step", "view"].filter(changed)) {
    entries.set(name, state[name]);
  }
  model.optimizers.forEach(({ key, on, parameters }, i) => {
    if (state.on[i] !== on) entries.append(on ? "off" : "on", key);
    parameters.forEach(({ name }, j) => {
      const value = state.values[i][j];
      if (value !== opening.values[i][j]) entries.set(`${key}.${name}`, value);
    });
  });
  return entries.toString().replaceAll("%2C", ",");
}

/** The state that a fragment describes. An entry that is not valid is ignored. */
export function fromFragment(fragment) {
  const entries = new URLSearchParams(fragment.replace(/^#/, ""));
  const opening = openingState(SURFACES.find(({ word }) => word === entries.get("surface")));
  const { surface } = opening;
  const number = (name, range, otherwise) => {
    const [value] = parseNumbers(entries.get(name), 1) ?? [NaN];
    return allows(range, value) ? value : otherwise;
  };
  const start = parseNumbers(entries.get("start"), 2);
  const view = parseNumbers(entries.get("view"), 4);
  return {
    surface,
    start: (start && allowedStart(surface, start)) ?? opening.start,
    noise: number("noise", NOISE, opening.noise),
    on: model.optimizers.map(
      ({ key, on }) => on !== entries.getAll(on ? "off" : "on").includes(key),
    ),
    values: model.optimizers.map(({ key, parameters }, i) =>
      parameters.map((range, j) => number(`${key}.${range.name}`, range, opening.values[i][j])),
    ),
    step: number("step", STEP, opening.step),
    view: view && allowsView(surface, view) ? view : opening.view,
  };
}
