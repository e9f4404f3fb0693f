// The loop around the printed steps, and how each run ended.

import { exact } from "./numbers.js";
import { normalsOf, streamsOf } from "./samples.js";
import { bySteps } from "./surfaces.js";

const [SAMPLES] = normalsOf(model.samples);
const [DIVERGED_AT, UNDEFINED_AT, LEFT_AT] = ["diverged_at", "undefined_at", "left_at"].map(
  (name) => Object.keys(model.records).indexOf(name),
);

/** What every run faces. By default its random numbers are those of the paths that are shown. */
export function problemOf({ surface, noise, batch }, samples = SAMPLES, streams = undefined) {
  const atStep = bySteps(
    surface,
    batch,
    streams ?? (surface.data && streamsOf(surface.data.order)[0]),
  );
  return { surface, noise, samples, atStep };
}

/**
 * A run up to its end or its failure, as the arguments of `surface.ending`. Each row holds the
 * point, the rule's state and the cost so far, and goes into `rows` if those are wanted.
 */
export function walk({ surface, noise, samples, atStep }, optimizer, values, start, rows) {
  let records = Object.values(model.records);
  let row = optimizer.init(values, start);
  let previous = row;
  for (let t = 0; ; t++) {
    const finite = Number.isFinite(row[0]) && Number.isFinite(row[1]);
    if (finite) rows?.push(row);
    const last = t === model.steps;
    const next = last ? row : optimizer.step(atStep(t + 1), values, row, t + 1, noise, samples[t]);
    records = surface.watch(surface, records, row, previous, t, next[next.length - 1]);
    if (last || Math.min(records[DIVERGED_AT], records[UNDEFINED_AT]) <= t) {
      return [surface, records, finite ? row : previous, start];
    }
    previous = row;
    row = next;
  }
}

/** A run from each start, for each optimizer that is switched on. */
export function followAll(state) {
  const problem = problemOf(state);
  return model.optimizers.flatMap((_, index) =>
    state.on[index] ? state.starts.map((start) => follow(problem, index, state, start)) : [],
  );
}

function follow(problem, index, { surface, values }, start) {
  const [optimizer, rows] = [model.optimizers[index], []];
  const ended = walk(problem, optimizer, values[index], start, rows);
  const [code, at] = surface.ending(...ended);
  const { name, words } = model.outcomes[code];
  const strayed = ended[1][LEFT_AT] < Infinity ? ", left the domain" : "";
  const spent = rows[Math.min(at, rows.length - 1)].at(-1);
  const unit = spent === 1 ? "evaluation" : "evaluations";
  const cost = optimizer.costly ? ` (${spent.toLocaleString("en")} ${unit})` : "";
  return {
    ...{ index, optimizer, rows, code },
    label: labelOf(optimizer, values[index]),
    xs: rows.map((row) => row[0]),
    ys: rows.map((row) => row[1]),
    fs: rows.map((row) => surface.value(row[0], row[1])),
    failed: name === "diverged" || name === "undefined",
    reached: name === "reached",
    outcome: words + (at < Infinity ? ` at step ${at}` : strayed) + cost,
  };
}

/** The terminal's name. A value that stands in it follows its slider. */
export function labelOf({ label, ownLabel, parameters }, values) {
  return label.replace(/(\w+)=([\d.e+-]+)/g, (whole, name, given) => {
    const value = values[parameters.findIndex((parameter) => parameter.name === name)];
    return ownLabel || [undefined, Number(given)].includes(value)
      ? whole
      : `${name}=${exact(value)}`;
  });
}

/** Of one optimizer's runs from several starts, how many end in each way. */
export function outcomeOf(runs) {
  if (runs.length === 1) return runs[0].outcome;
  const counts = model.outcomes.map((_, code) => runs.filter((run) => run.code === code).length);
  const parts = counts.map((n, code) => n && `${n}/${runs.length} ${model.outcomes[code].words}`);
  return parts.filter(Boolean).join(", ");
}

/** The step at which a run stands when the page is at `step`: a failed one stays where it ended. */
export const stepOf = (run, step) => Math.min(step, run.rows.length - 1);
