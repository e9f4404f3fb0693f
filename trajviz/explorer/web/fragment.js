// The state in the URL's fragment. Only what differs from the opening state is written.

import { simplified } from "./dom.js";
import { notify } from "./notice.js";
import { parseNumber, parseNumbers } from "./numbers.js";
import { ELEVATIONS } from "./relief.js";
import {
  allowedStart,
  allows,
  allowsView,
  batchRange,
  holding,
  MOST_STARTS,
  NOISE,
  openingState,
  whole,
} from "./state.js";
import { surfaceOf } from "./surfaces.js";

const CHOSEN = ["basins", "picked"];
const axisKey = (name) => (name === "rotate" ? name : `set-${name}`);

export function toFragment(state) {
  const { tab, choice } = state.surface;
  const opening = openingState(state.surface);
  const entries = new URLSearchParams();
  const changed = (name) => String(state[name]) !== String(opening[name]);
  if (tab !== model.tabs[model.opening]) entries.set("surface", tab.word);
  tab.axes.forEach(({ name }, i) => {
    if (choice[i] !== tab.opening[i]) entries.set(axisKey(name), choice[i]);
  });
  for (const start of changed("starts") ? state.starts : []) entries.append("start", start);
  for (const name of ["noise", "batch", "step", "view", "camera"].filter(changed)) {
    entries.set(name, state[name]);
  }
  for (const name of CHOSEN.filter(changed)) entries.set(name, model.optimizers[state[name]].key);
  model.optimizers.forEach(({ key, on, parameters }, i) => {
    if (state.on[i] !== on) entries.append(on ? "off" : "on", key);
    parameters.forEach(({ name }, j) => {
      const value = state.values[i][j];
      if (value !== opening.values[i][j]) entries.set(`${key}.${name}`, value);
    });
  });
  return entries.toString().replaceAll("%2C", ",");
}

/** The position of the first thing that has the name, by the first kind of name that fits any. */
function named(things, kinds, name) {
  const fitting = (kind) =>
    things.findIndex((thing) => simplified(thing[kind]) === simplified(name));
  return kinds.map(fitting).find((place) => place >= 0) ?? -1;
}

/** The state that a fragment describes. The reader is told of entries that are not valid. */
export function fromFragment(fragment) {
  const entries = [...new URLSearchParams(fragment.replace(/^#/, ""))];
  const taken = new Set();
  /** Gives each entry whose key fits to `use`, which says whether it was valid. */
  const take = (key, use) => {
    for (const entry of entries) {
      if (simplified(entry[0]) === simplified(key) && use(entry[1])) taken.add(entry);
    }
  };
  let tab = model.tabs[model.opening];
  take("surface", (name) => {
    const found = model.tabs[named(model.tabs, ["word", "name"], name)];
    tab = found ?? tab;
    return found;
  });
  let surface = surfaceOf(tab);
  tab.axes.forEach(({ name }, i) => {
    take(axisKey(name), (text) => {
      const found = surfaceOf(tab, surface.choice.with(i, parseNumber(text)));
      surface = found ?? surface;
      return found;
    });
  });
  const state = openingState(surface);
  readEntries(state, take);
  const ignored = entries.filter((entry) => !taken.has(entry)).map((entry) => entry.join("="));
  if (ignored.length)
    notify(`This part of the link was not understood: ${ignored.join(", ").slice(0, 120)}`);
  return state;
}

function readEntries(state, take) {
  const { surface } = state;
  const set = (name, value, valid) => valid && Object.assign(state, { [name]: value });
  const ranges = { noise: NOISE, step: whole(0, model.steps) };
  if (surface.data) ranges.batch = batchRange(surface.data);
  for (const [name, range] of Object.entries(ranges)) {
    take(name, (text) => set(name, parseNumber(text), allows(range, parseNumber(text))));
  }
  const starts = [];
  take("start", (text) => {
    const point = parseNumbers(text, 2);
    const start = point && allowedStart(surface, point).start;
    return start && starts.length < MOST_STARTS && starts.push(start);
  });
  if (starts.length) Object.assign(state, { starts, view: holding(state.view, starts) });
  take("view", (text) => {
    const view = parseNumbers(text, 4);
    return set("view", view, view && allowsView(surface, view));
  });
  take("camera", (text) => {
    const camera = parseNumbers(text, 2);
    return set("camera", camera, camera && allows(ELEVATIONS, camera[0]));
  });
  const placeOf = (name) => named(model.optimizers, ["key", "label", "source"], name);
  for (const key of ["on", "off", ...CHOSEN]) {
    take(key, (name) => {
      const place = placeOf(name);
      if (place >= 0 && CHOSEN.includes(key)) state[key] = place;
      return place >= 0 && set("on", state.on.with(place, key !== "off"), true);
    });
  }
  model.optimizers.forEach(({ key, parameters }, i) => {
    parameters.forEach((range, j) => {
      take(`${key}.${range.name}`, (text) => {
        const values = state.values.with(i, state.values[i].with(j, parseNumber(text)));
        return set("values", values, allows(range, parseNumber(text)));
      });
    });
  });
}
