// A switch and sliders for each optimizer, under the controls of the problem.

import { find, fromTemplate, setStyles, setText, simplified } from "./dom.js";
import { problemControls } from "./problem.js";
import { labelOf, outcomeOf } from "./runs.js";
import { slider, stopsAbout } from "./slider.js";

/** Builds the controls for the current tab, and returns what brings them up to date. */
export function buildControls(app) {
  const problem = problemControls(app);
  const optimizers = model.optimizers.map((optimizer, i) => optimizerRow(app, optimizer, i));
  find("#problem").replaceChildren(...problem.map(({ node }) => node));
  find("#optimizers").replaceChildren(...optimizers.map(({ node }) => node));
  const search = Object.assign(find("#search"), { hidden: optimizers.length < 9 });
  search.oninput = () => {
    model.optimizers.forEach(({ label, source }, i) => {
      optimizers[i].node.hidden = !simplified(`${label} ${source}`).includes(
        simplified(search.value),
      );
    });
  };
  search.oninput();
  return () => {
    for (const { show } of [...problem, ...optimizers]) show();
  };
}

function optimizerRow(app, optimizer, i) {
  const node = fromTemplate("optimizer");
  const parts = ["input", ".name", ".outcome", ".more", ".pick", ".swatch"];
  const [toggle, name, outcome, more, pick, swatch] = parts.map((selector) => find(selector, node));
  find("pre", node).textContent = optimizer.manual;
  more.ariaLabel = `More about ${optimizer.label}`;
  more.addEventListener("click", () => {
    more.ariaExpanded = String(node.classList.toggle("open"));
  });
  pick.ariaLabel = pick.title = `Pick out the path of ${optimizer.label}`;
  pick.addEventListener("click", () => app.update({ picked: app.state.picked === i ? -1 : i }));
  toggle.addEventListener("change", () => app.update({ on: app.state.on.with(i, toggle.checked) }));
  find("label", node).addEventListener("pointerenter", () => app.point({ optimizer }));
  find("label", node).addEventListener("pointerleave", () => app.point({}));

  const sliders = optimizer.parameters.map((parameter, j) => {
    const stops = stopsAbout(parameter, app.state.surface.values[i][j]);
    const made = slider(parameter, `${optimizer.label} ${parameter.name}`, stops, (value) => {
      const { values } = app.state;
      app.update({ values: values.with(i, values[i].with(j, value)) });
    });
    if (parameter.tuned) pick.after(made.node);
    else find("pre", node).before(made.node);
    return made;
  });

  function show() {
    const { on, values, tuned, picked } = app.state;
    setText(name, labelOf(optimizer, values[i]));
    toggle.checked = node.classList.toggle("on", on[i]);
    if (!toggle.checked) return;
    const runs = app.runs.filter((run) => run.index === i);
    const { colour, width, dashes, marker } = app.pens[app.runs.indexOf(runs[0])];
    setStyles(node, { colour, width, dashes: dashes.map((dash) => dash * width).join() || "none" });
    if (swatch.lastChild.getAttribute("d") !== marker) swatch.lastChild.setAttribute("d", marker);
    pick.ariaPressed = String(picked === i);
    setText(outcome, outcomeOf(runs));
    outcome.classList.toggle(
      "failed",
      runs.some((run) => run.failed),
    );
    outcome.classList.toggle(
      "reached",
      runs.every((run) => run.reached),
    );
    for (const [j, made] of sliders.entries()) made.show(values[i][j], tuned[i][j]);
  }
  return { node, show };
}
