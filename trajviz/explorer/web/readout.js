// Each optimizer's numbers at the current step.

import { colourDot, element, find, setText } from "./dom.js";
import { brief, briefList, digitsFor, sequence } from "./numbers.js";
import { stepOf } from "./runs.js";

function stateText(optimizer, row) {
  const rest = row.slice(2);
  const entries = optimizer.state.map(([name, width]) => {
    const numbers = briefList(rest.splice(0, width));
    return `${name} ${width > 1 ? `(${numbers})` : numbers}`.replaceAll(" ", "\u00a0");
  });
  return entries.join("\u2002 ");
}

function cellsOf(run, { surface, step }, frame) {
  const now = stepOf(run, step);
  const [row, next] = [run.rows[now], run.rows[now + 1]];
  const [x, y] = row;
  return [
    briefList([x, y], digitsFor([x, y], frame)),
    brief(run.fs[now], 4),
    briefList(surface.gradient(x, y)),
    next ? briefList([next[0] - x, next[1] - y]) : run.failed ? run.outcome : "–",
    stateText(run.optimizer, row) || "–",
  ];
}

function blankRow() {
  const name = element("th", { scope: "row" }, colourDot(""), element("span"));
  return element("tr", {}, name, ...sequence(5, () => element("td")));
}

export function showReadout({ state, runs, pens, flatFrame }) {
  const body = find("#readout tbody");
  if (body.rows.length !== runs.length) body.replaceChildren(...runs.map(blankRow));
  setText(find("#moment"), `Step ${state.step}`);
  runs.forEach((run, i) => {
    const [name, ...cells] = body.rows[i].cells;
    name.firstChild.style.background = pens[i].colour;
    setText(name.lastChild, run.label);
    for (const [j, text] of cellsOf(run, state, flatFrame).entries()) setText(cells[j], text);
  });
}
