// The start, the noise, and a switch and sliders for each optimizer.

import { element, find, fromTemplate, setStyles, setText } from "./dom.js";
import { significant } from "./numbers.js";
import { numberField, slider } from "./slider.js";
import { allowedStart, NOISE } from "./state.js";

/** Builds the controls for the current surface, and returns what brings them up to date. */
export function buildControls(app) {
  const problem = [startField(app), noiseSlider(app)];
  const optimizers = model.optimizers.map((optimizer, i) => optimizerRow(app, optimizer, i));
  find("#problem").replaceChildren(...problem.map(({ node }) => node));
  find("#optimizers").replaceChildren(...optimizers.map(({ node }) => node));
  return () => {
    for (const { show } of [...problem, ...optimizers]) show();
  };
}

function startField(app) {
  const title = app.state.surface.variables.join(", ");
  const input = element("input", { type: "text", id: "start", title, autocomplete: "off" });
  const show = numberField(input, 2, (point) => {
    const start = allowedStart(app.state.surface, point);
    if (start) app.update({ start });
    return start;
  });
  return { node: element("label", {}, "start", input), show: () => show(app.state.start) };
}

function noiseSlider(app) {
  const { gradient, start } = app.state.surface;
  const typical = model.noise || significant(Math.hypot(...gradient(...start)) / 100, 1);
  const onInput = (noise) => app.update({ noise });
  const { node, show } = slider(NOISE, "Noise", Number.isFinite(typical) ? typical : 1, onInput);
  return { node, show: () => show(app.state.noise) };
}

function optimizerRow(app, optimizer, i) {
  const node = fromTemplate("optimizer");
  const parts = ["input", ".outcome", ".more", ".swatch"];
  const [toggle, outcome, more, swatch] = parts.map((selector) => find(selector, node));
  Object.assign(find(".name", node), { textContent: optimizer.label, title: optimizer.label });
  find("pre", node).textContent = optimizer.manual;
  more.ariaLabel = `More about ${optimizer.label}`;
  more.addEventListener("click", () => {
    more.ariaExpanded = String(node.classList.toggle("open"));
  });
  toggle.addEventListener("change", () => app.update({ on: app.state.on.with(i, toggle.checked) }));
  find("label", node).addEventListener("pointerenter", () => app.point({ optimizer }));
  find("label", node).addEventListener("pointerleave", () => app.point({}));

  const sliders = optimizer.parameters.map((parameter, j) => {
    const label = `${optimizer.label} ${parameter.name}`;
    const made = slider(parameter, label, app.state.surface.values[i][j], (value) => {
      const { values } = app.state;
      app.update({ values: values.with(i, values[i].with(j, value)) });
    });
    if (parameter.tuned) swatch.after(made.node);
    else find("pre", node).before(made.node);
    return made;
  });

  function show() {
    toggle.checked = node.classList.toggle("on", app.state.on[i]);
    if (!toggle.checked) return;
    const rank = app.runs.findIndex((run) => run.optimizer === optimizer);
    const [run, { colour, width, dashes, marker }] = [app.runs[rank], app.pens[rank]];
    setStyles(node, { colour, width, dashes: dashes.map((dash) => dash * width).join() || "none" });
    if (swatch.lastChild.getAttribute("d") !== marker) swatch.lastChild.setAttribute("d", marker);
    setText(outcome, run.outcome);
    outcome.classList.toggle("failed", Boolean(run.failed));
    outcome.classList.toggle("reached", Boolean(run.reached));
    for (const [j, made] of sliders.entries()) made.show(app.state.values[i][j]);
  }
  return { node, show };
}
