// The random numbers that Python drew: normal points for noise, and rows for minibatches.

import { sequence, unpacked } from "./numbers.js";

/** For each seed and step, the sample that a printed step reads. */
export function normalsOf({ seeds, points, numbers }) {
  const steps = unpacked(numbers, Float64Array, seeds * model.steps).map((drawn) => {
    const sample = new Float64Array(2 * points.at(-1) + 2);
    for (const [i, point] of points.entries())
      sample.set(drawn.subarray(2 * i, 2 * i + 2), 2 * point);
    return sample;
  });
  return sequence(seeds, (seed) => steps.slice(seed * model.steps, (seed + 1) * model.steps));
}

/** For each seed, the stream of rows for a step's own minibatch, and for an independent one. */
export function streamsOf({ seeds, numbers }) {
  const streams = unpacked(numbers, Uint16Array, 2 * seeds);
  return sequence(seeds, (seed) => streams.slice(2 * seed, 2 * seed + 2));
}
