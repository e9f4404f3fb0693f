// The map as a PNG, with a legend under it.

import { element, find } from "./dom.js";
import { write } from "./frame.js";
import { segment, stroke } from "./pens.js";
import { BASIN_OPACITY } from "./relief.js";
import { outcomeOf } from "./runs.js";

const [SCALE, LINE, INDENT] = [2, 20, 12];

export function savePicture({ state, runs, pens, theme, basins }) {
  const { clientWidth: width, clientHeight: height } = find("#map");
  const legend = runs.flatMap((run, i) => {
    const own = runs.filter(({ index }) => index === run.index);
    return own[0] === run ? { text: `${run.label}: ${outcomeOf(own)}`, pen: pens[i] } : [];
  });
  for (const { text, colours } of basins.shown?.entries ?? []) {
    const { label } = runs.find(({ index }) => index === state.basins);
    legend.push({ text: `${label} from here: ${text}`, colours });
  }
  const size = { width: SCALE * width, height: SCALE * (height + LINE * (legend.length + 1.6)) };
  const canvas = element("canvas", size);
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: theme.paper });
  context.fillRect(0, 0, size.width, size.height);
  context.scale(SCALE, SCALE);
  for (const layer of find("#plane").querySelectorAll("canvas")) {
    const flat = layer === basins.canvas;
    Object.assign(context, { globalAlpha: flat ? BASIN_OPACITY : 1, imageSmoothingEnabled: !flat });
    if (layer.checkVisibility()) context.drawImage(layer, 0, 0, width, height);
  }
  Object.assign(context, { fillStyle: theme.ink, font: "13px system-ui, sans-serif" });
  const heading = `${state.surface.title}, at step ${state.step} of ${model.steps}`;
  write(context, heading, INDENT, height + 0.8 * LINE, "left", "middle");
  legend.forEach(({ text, pen, colours = [] }, i) => {
    const y = height + LINE * (i + 1.8);
    if (pen) stroke(context, segment(INDENT, y, INDENT + 32, y), pen.colour, pen.width, pen.dashes);
    colours.forEach((colour, k) => {
      stroke(context, segment(INDENT + (32 * k) / colours.length, y, INDENT + 32, y), colour, 10);
    });
    write(context, text, INDENT + 40, y, "left", "middle");
  });
  const download = `${state.surface.name.toLowerCase().replace(/\W+/g, "-")}.png`;
  element("a", { href: canvas.toDataURL(), download }).click();
}
