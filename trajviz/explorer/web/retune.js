// Choosing rates for the present starts. The measure is printed from Python. The choice among the
// rates follows trajviz/tuning/one_start.py, and a test holds the two together.

import { sequence } from "./numbers.js";
import { problemOf, walk } from "./runs.js";
import { normalsOf, streamsOf } from "./samples.js";
import { allows } from "./state.js";
import { isBatched } from "./surfaces.js";

const { tuning } = model;
const FIELDS = ["arrives", "steps", "progress", "length", "leaves"];

const rateOf = (optimizer) => optimizer.parameters.findIndex(({ tuned }) => tuned);
const needsNormals = ({ noise }, optimizer) => noise > 0 || optimizer.random;

/** The positions of the optimizers that are on, and have a rate. */
export const tunable = ({ on }) =>
  model.optimizers.flatMap((optimizer, i) => (on[i] && rateOf(optimizer) >= 0 ? i : []));

/** Random runs are tuned on seeds of their own, whose numbers may not have fitted in the page. */
export function canRetune(state) {
  const noisy = tunable(state).some((i) => needsNormals(state, model.optimizers[i]));
  const batched = isBatched(state.surface, state.batch);
  return !(noisy && !tuning.samples) && !(batched && !(state.batch <= tuning.order?.most));
}

/** The values of every optimizer, with new rates for those that are on. */
export function* retuned(state) {
  const values = [...state.values];
  for (const i of tunable(state)) {
    const optimizer = model.optimizers[i];
    values[i] = values[i].with(rateOf(optimizer), yield* bestRate(state, optimizer, values[i]));
  }
  return values;
}

function* bestRate(state, optimizer, values) {
  const { surface, starts } = state;
  const few = surface.fewRates || isBatched(surface, state.batch);
  const between = (low, high) => ratesBetween(low, high, optimizer.parameters[rateOf(optimizer)]);
  const problems = problemsFor(state, optimizer);
  const trials = [];
  function* attempt(rates, most) {
    for (const rate of few ? thinnedTo(rates, most) : rates) {
      const own = values.with(rateOf(optimizer), rate);
      trials.push({ rate, ...(yield* meanTrial(problems, optimizer, own, starts)) });
    }
    trials.sort((a, b) => a.rate - b.rate);
  }
  yield* attempt(between(...surface.rateLimits(typicalSlope(state))), tuning.few);
  const first = judged(trials, starts);
  const fastest =
    first.some((trial) => trial.arrives) && least(first, (t) => [!t.arrives, t.steps]);
  const leader = first.indexOf(fastest || chosen(first, false));
  const low = leader > 1 ? first[leader - 1].rate : first[0].rate / 1e4;
  const high = leader < first.length - 2 ? first[leader + 1].rate : first.at(-1).rate * 1e4;
  const untried = between(low, high).filter((rate) => !first.some((trial) => trial.rate === rate));
  yield* attempt(untried, tuning.few / 2);
  return chosen(judged(trials, starts), tuning.smooth).rate;
}

function problemsFor(state, optimizer) {
  const normals = needsNormals(state, optimizer) ? normalsOf(tuning.samples) : [];
  const streams = isBatched(state.surface, state.batch) ? streamsOf(tuning.order) : [];
  const count = Math.max(normals.length, streams.length, 1);
  return sequence(count, (seed) => problemOf(state, normals[seed], streams[seed]));
}

function* meanTrial(problems, optimizer, values, starts) {
  const totals = FIELDS.map(() => 0);
  for (const start of starts) {
    for (const problem of problems) {
      const ended = walk(problem, optimizer, values, start);
      const found = problem.surface.trial(...ended, Number(optimizer.counted));
      if (starts.length > 1) found[1] = found.at(-1);
      for (const i of totals.keys()) totals[i] += found[i];
      yield;
    }
  }
  const runs = starts.length * problems.length;
  return Object.fromEntries(FIELDS.map((field, i) => [field, totals[i] / runs]));
}

function typicalSlope({ surface, starts }) {
  const slopes = starts.map((start) => Math.hypot(...surface.gradient(...start)));
  const sorted = slopes.filter((slope) => slope > 0 && slope < Infinity).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return sorted.length ? (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2 : 1;
}

function ratesBetween(low, high, range) {
  const [first, last] = [low, high].map((rate) => Math.floor(Math.log10(rate)));
  const decade = (i) => tuning.mantissas.map((digits) => Number(`${digits}e${first + i}`));
  const rates = sequence(last - first + 1, decade).flat();
  return rates.filter((rate) => rate >= low && rate <= high && allows(range, rate));
}

function thinnedTo(rates, count) {
  const toEven = (x) => (x % 1 === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));
  const places = sequence(count, (i) => toEven(i * ((rates.length - 1) / (count - 1))));
  return rates.filter((_, place) => places.includes(place));
}

/** The first of the trials with the least keys, in the order of a dictionary. */
function least(trials, keysOf) {
  const precedes = (a, b) => {
    const place = a.findIndex((key, i) => key !== b[i]);
    return place >= 0 && a[place] < b[place];
  };
  return trials.reduce((best, trial) => (precedes(keysOf(trial), keysOf(best)) ? trial : best));
}

const withNeighbours = (trials, of) =>
  trials.map((_, i) => Math.min(...trials.slice(Math.max(i - 1, 0), i + 2).map(of)));

function judged(trials, starts) {
  const most = starts.length > 1 && Math.max(...withNeighbours(trials, (trial) => trial.arrives));
  const own = trials.map((trial) => ({ ...trial, arrives: trial.arrives >= (most || 1) }));
  const progress = withNeighbours(own, (trial) => trial.progress);
  const safe = withNeighbours(own, (trial) => trial.arrives);
  const inside = withNeighbours(own, (trial) => trial.leaves === 0);
  return own.map((trial, i) => ({
    ...trial,
    progress: progress[i],
    safe: safe[i],
    inside: inside[i],
  }));
}

function chosen(trials, smooth) {
  const preferring = (pool, wanted) => (pool.some(wanted) ? pool.filter(wanted) : pool);
  let pool = trials.filter((trial) => trial.safe);
  if (!pool.length) {
    pool = trials.filter((trial) => Number.isFinite(trial.progress));
    pool = pool.length ? preferring(pool, (trial) => !trial.arrives) : trials;
    pool = preferring(pool, (trial) => trial.inside);
    const top = Math.max(...pool.map((trial) => trial.progress));
    pool = pool.filter((trial) => trial.progress >= top - tuning.nearly * Math.abs(top));
  }
  const best = least(pool, (trial) => [trial.steps, -trial.progress, trial.length]);
  if (!smooth) return best;
  const limit = Math.max(tuning.slower * best.steps, best.steps + tuning.moreSteps);
  const nearly = pool.filter((trial) => trial.steps <= limit);
  return least(nearly, (trial) => [trial.leaves, trial.length]);
}
