// The `trajviz plot` line that draws the same paths.

import { exact } from "./numbers.js";

const quoted = (word) =>
  /^\w[\w+=:,./-]*$|^--[\w+=,.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function specification({ source, parameters, fixed }, values) {
  // The rate is always written, because `plot` would tune a missing one.
  const numbers = parameters.flatMap((parameter, j) =>
    parameter.tuned || values[j] !== parameter.default
      ? `${parameter.name}=${exact(values[j])}`
      : [],
  );
  return [source, [...numbers, fixed].filter(Boolean).join(",")].filter(Boolean).join(":");
}

export function plotCommand({ surface, start, noise, on, values, view }) {
  const words = [
    surface.word,
    ...model.optimizers.map((optimizer, i) => on[i] && specification(optimizer, values[i])),
    `--start=${start.map(exact)}`,
    noise && `--noise=${exact(noise)}`,
    (surface.framed || view !== surface.view) && `--view=${view.map(exact)}`,
    ...model.options,
  ];
  return `trajviz plot ${words.filter(Boolean).map(quoted).join(" ")}`;
}
