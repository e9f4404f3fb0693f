// Values under the pointer. The step that it points at is marked on both the map and the chart.

import { colourDot, element, find } from "./dom.js";
import { distance, pixelOf } from "./gestures.js";
import { brief, briefList, clamp, digitsFor } from "./numbers.js";
import { guardTouch } from "./touch.js";

const REACH = 12;

export function connectHover(map, chart, app) {
  const tooltip = find("#tooltip");

  function show(event, pointed, heading, rows) {
    const cells = rows.flatMap(([name, value, colour]) => [
      element("span", {}, colour ? colourDot(colour) : "", name),
      element("span", {}, value),
    ]);
    tooltip.replaceChildren(heading && element("b", {}, heading), ...cells);
    tooltip.hidden = false;
    const beside = (at, size, room) =>
      Math.max(at + size + 24 < room ? at + 16 : at - size - 16, 0);
    tooltip.style.left = `${beside(event.clientX, tooltip.offsetWidth, innerWidth)}px`;
    tooltip.style.top = `${beside(event.clientY, tooltip.offsetHeight, innerHeight)}px`;
    app.point(pointed);
  }

  function hide() {
    tooltip.hidden = true;
    app.point({});
  }

  map.addEventListener("pointermove", (event) => {
    if (event.buttons) return hide();
    const { run, step } = nearestStep(app, pixelOf(event));
    const [x, y] = run ? run.rows[step] : app.mapFrame.point(pixelOf(event));
    if (Number.isNaN(x)) return hide();
    const digits = digitsFor([x, y], app.mapFrame);
    show(event, { step }, run ? `${run.label}, step ${step}` : "", [
      [app.state.surface.variables.join(", "), briefList([x, y], digits)],
      ["f", brief(app.state.surface.value(x, y), digits)],
    ]);
  });

  let step;
  const waits = guardTouch(chart, (meant) => meant && app.player.seek(step));
  function onChart(event) {
    step = clamp(Math.round(app.chartFrame.point(pixelOf(event))[0]), 0, model.steps);
    if (event.pointerType === "touch" && (event.type === "pointerdown" || waits())) return;
    if (event.buttons === 1) app.player.seek(step);
    const rows = app.runs.map(({ label, fs, outcome }, i) => {
      const value = step < fs.length ? brief(app.chart.quantity(fs[step])) : outcome;
      return [label, value, app.pens[i].colour];
    });
    show(event, { step }, `${app.chart.name} at step ${step}`, rows);
  }
  chart.addEventListener("pointermove", onChart);
  chart.addEventListener("pointerdown", onChart);
  for (const canvas of [map, chart]) canvas.addEventListener("pointerleave", hide);
}

function nearestStep({ runs, mapFrame: frame }, pixel) {
  let nearest = { away: REACH };
  for (const run of runs) {
    run.rows.forEach((row, step) => {
      const away = distance(frame.pixel(row), pixel);
      if (away < nearest.away) nearest = { away, run, step };
    });
  }
  return nearest;
}
