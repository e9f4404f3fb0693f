// The `trajviz plot` line that draws the same paths.

import { exact } from "./numbers.js";
import { isBatched } from "./surfaces.js";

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

/** The line, and the files that it reads; or else the names of what no line can say. */
export function plotCommand({ surface, starts, noise, batch, on, values, view, camera }) {
  const optimizers = model.optimizers.filter((_, i) => on[i]);
  const [files, unnamed] = ["files", "unnamed"].map((kind) => [
    ...new Set([surface, ...optimizers].flatMap((part) => part[kind])),
  ]);
  const words = [
    ...model.optimizers.map((optimizer, i) => on[i] && specification(optimizer, values[i])),
    ...starts.map((start) => `--start=${start.map(exact)}`),
    noise && `--noise=${exact(noise)}`,
    isBatched(surface, batch) && `--batch-size=${batch}`,
    (surface.framed || view !== surface.view) && `--view=${view.map(exact)}`,
    ...(camera ? ["--3d", `--camera=${camera}`] : []),
    ...surface.problem,
    ...surface.options,
  ];
  const rest = words.filter(Boolean).map(quoted).join(" ");
  // A surface with a domain or minima of its own needs a file, which replaces none of the reader's.
  const line = surface.file
    ? `file="$(mktemp -d)/surface.toml" && printf %s ${quoted(surface.file)} > "$file" && trajviz plot "$file" ${rest}`
    : `trajviz plot ${quoted(surface.word)} ${rest}`;
  return { line, files, unnamed };
}
