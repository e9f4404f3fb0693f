// The controls of the problem: the starts, the noise, the constants, the angle and the batch size.

import { element } from "./dom.js";
import { notify } from "./notice.js";
import { exact, parseNumbers, sequence, significant } from "./numbers.js";
import { slider, stopsAbout, textField } from "./slider.js";
import { allowedStart, batchRange, holding, MOST_STARTS, NOISE, withSurface } from "./state.js";
import { surfaceOf } from "./surfaces.js";

/** Each control has a `node`, and a `show` that brings it up to date. */
export function problemControls(app) {
  const { axes, data } = app.state.surface;
  const sliders = axes.map((axis, i) => axisSlider(app, axis, i));
  return [startField(app), noiseSlider(app), ...sliders, ...(data ? [batchSlider(app)] : [])];
}

function startField(app) {
  const form = app.state.surface.variables.join(", ");
  const title = `${form}; for several, put semicolons between`;
  const input = element("input", { type: "text", id: "start", title, autocomplete: "off" });
  const show = textField(input, (text) => {
    const typed = text
      .replace(/[()]/g, "")
      .split(";")
      .filter((part) => part.trim());
    const points = typed.map((part) => parseNumbers(part, 2));
    if (!points.length || points.includes(null) || points.length > MOST_STARTS) {
      return notify(
        `A start is two numbers, “${form}”. Up to ${MOST_STARTS} take semicolons between.`,
      );
    }
    const found = points.map((point) => allowedStart(app.state.surface, point));
    const starts = found.map(({ start }) => start);
    notify(found.find(({ reason }) => reason)?.reason);
    if (!starts.includes(null)) app.update({ starts, view: holding(app.state.view, starts) });
  });
  const text = () =>
    app.state.starts
      .map((start) => start.map((x) => exact(significant(x, 9))).join(", "))
      .join("; ");
  return { node: element("label", {}, "start", input), show: () => show(text()) };
}

function noiseSlider(app) {
  const { gradient, starts } = app.state.surface;
  const typical = model.noise || significant(Math.hypot(...gradient(...starts[0])) / 100, 1);
  const stops = stopsAbout(NOISE, Number.isFinite(typical) ? typical : 1);
  const { node, show } = slider(NOISE, "Noise", stops, (noise) => app.update({ noise }));
  return { node, show: () => show(app.state.noise, model.noise) };
}

function axisSlider(app, { name, stops }, i) {
  const range = { name, expected: `one of ${stops.join(", ")}`, allows: (v) => stops.includes(v) };
  const { node, show } = slider(range, name, stops, (value) => {
    const { tab, choice } = app.state.surface;
    const surface = surfaceOf(tab, choice.with(i, value));
    if (surface) app.update(withSurface(app.state, surface));
    else notify(`With ${name} = ${value}, f has no value at the opening start.`);
  });
  return { node, show: () => show(app.state.surface.choice[i], app.state.surface.opening[i]) };
}

function batchSlider(app) {
  const { data } = app.state.surface;
  const sizes = sequence(60, (i) => Math.round(data.order.most ** (i / 59)));
  const stops = [...new Set([...sizes, data.batch, data.count])].sort((a, b) => a - b);
  const onInput = (batch) => app.update({ batch });
  const { node, show } = slider(batchRange(data), "Batch size", stops, onInput);
  return { node, show: () => show(app.state.batch, data.batch) };
}
