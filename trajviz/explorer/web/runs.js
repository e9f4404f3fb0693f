// The loop around the printed steps, and how each run ended.

import { unpacked } from "./numbers.js";

const SAMPLES = unpacked(model.samples, Float64Array, model.steps);

/** A run for each optimizer that is switched on. */
export function followAll(state) {
  return model.optimizers.flatMap((optimizer, i) =>
    state.on[i] ? follow(state, optimizer, state.values[i]) : [],
  );
}

/** Row t holds the point, the rule's state and the cost after t steps, up to a failure. */
function follow({ surface, start, noise }, optimizer, values) {
  const names = Object.keys(surface.records);
  const [divergedAt, undefinedAt] = ["diverged_at", "undefined_at"].map((n) => names.indexOf(n));
  const rows = [optimizer.init(values, start)];
  let records = surface.watch(surface, Object.values(surface.records), start, start, 0);
  for (
    let t = 1;
    t <= model.steps && Math.min(records[divergedAt], records[undefinedAt]) > t;
    t++
  ) {
    const row = optimizer.step(surface.atStep(t), values, rows[t - 1], t, noise, SAMPLES[t - 1]);
    records = surface.watch(surface, records, row, rows[t - 1], t);
    if (Number.isFinite(row[0]) && Number.isFinite(row[1])) rows.push(row);
  }
  const xs = rows.map((row) => row[0]);
  const ys = rows.map((row) => row[1]);
  const fs = rows.map((row) => surface.value(row[0], row[1]));
  const [code, at] = surface.ending(surface, records, rows.at(-1), start);
  const { name, words } = model.outcomes[code];
  const strayed = records[names.indexOf("left_at")] < Infinity ? ", left the domain" : "";
  const spent = rows[Math.min(at, rows.length - 1)].at(-1);
  const unit = spent === 1 ? "evaluation" : "evaluations";
  const cost = optimizer.costly ? ` (${spent.toLocaleString("en")} ${unit})` : "";
  return {
    ...{ optimizer, rows, xs, ys, fs },
    failed: name === "diverged" || name === "undefined",
    reached: name === "reached",
    outcome: words + (at < Infinity ? ` at step ${at}` : strayed) + cost,
  };
}

/** The step at which a run stands when the page is at `step`: a failed one stays where it ended. */
export const stepOf = (run, step) => Math.min(step, run.rows.length - 1);
