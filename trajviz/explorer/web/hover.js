// Values under the pointer. The step that it points at is marked on both the map and the chart.

import { colourDot, element, find } from "./dom.js";
import { pixelOf } from "./gestures.js";
import { brief, briefList, clamp } from "./numbers.js";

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
    show(event, { step }, run ? `${run.optimizer.label}, step ${step}` : "", [
      [app.state.surface.variables.join(", "), briefList([x, y], 4)],
      ["f", brief(app.state.surface.value(x, y), 4)],
    ]);
  });

  function onChart(event) {
    const step = clamp(Math.round(app.chartFrame.point(pixelOf(event))[0]), 0, model.steps);
    if (event.buttons === 1) app.player.seek(step);
    const rows = app.runs.map(({ optimizer, fs, outcome }, i) => {
      const value = step < fs.length ? brief(app.chart.quantity(fs[step])) : outcome;
      return [optimizer.label, value, app.pens[i].colour];
    });
    show(event, { step }, `${app.chart.name} at step ${step}`, rows);
  }
  chart.addEventListener("pointermove", onChart);
  chart.addEventListener("pointerdown", onChart);
  for (const canvas of [map, chart]) canvas.addEventListener("pointerleave", hide);
}

function nearestStep({ runs, mapFrame: frame }, [px, py]) {
  let nearest = { away: REACH };
  for (const run of runs) {
    run.rows.forEach((row, step) => {
      const away = Math.hypot(frame.x(row[0]) - px, frame.y(row[1]) - py);
      if (away < nearest.away) nearest = { away, run, step };
    });
  }
  return nearest;
}
