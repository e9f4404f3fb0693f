// The buttons over the map: basins, 3D, more starts, and retuning.

import { inBackground } from "./background.js";
import { element, find } from "./dom.js";
import { notify } from "./notice.js";
import { roundTo } from "./numbers.js";
import { OPENING_CAMERA } from "./relief.js";
import { canRetune, retuned, tunable } from "./retune.js";
import { allowedStart, MOST_STARTS } from "./state.js";

export function connectTools(app) {
  const onClick = (id, action) => find(`#${id}`).addEventListener("click", () => action(app.state));
  onClick("show-basins", ({ basins, picked, on }) =>
    app.update({ basins: basins >= 0 ? -1 : picked >= 0 ? picked : on.indexOf(true) }),
  );
  find("#basins-of").addEventListener("change", ({ target }) =>
    app.update({ basins: Number(target.value) }),
  );
  onClick("show-relief", ({ camera }) => app.update({ camera: camera ? null : OPENING_CAMERA }));
  onClick("add-start", (state) => app.update({ starts: [...state.starts, freePlace(state)] }));
  onClick("drop-start", ({ starts }) => app.update({ starts: starts.slice(0, -1) }));
  onClick("retune", (state) => retune(app, state));
}

async function retune(app, state) {
  if (!canRetune(state)) {
    return notify(
      "Tuning here needs more random numbers than fit in the page. Copy the command, and leave out each lr.",
    );
  }
  const button = Object.assign(find("#retune"), { ariaBusy: "true", disabled: true });
  const values = await inBackground(retuned(state));
  Object.assign(button, { ariaBusy: "false", disabled: false });
  const question = ["surface", "starts", "noise", "batch", "values"];
  if (question.some((name) => app.state[name] !== state[name])) {
    return notify("The problem changed during the tuning, so the rates are as they were.");
  }
  const fresh = tunable(state);
  app.update({ values, tuned: state.tuned.map((old, i) => (fresh.includes(i) ? values[i] : old)) });
  notify(`The rates are now tuned for ${state.starts.length > 1 ? "these starts" : "this start"}.`);
}

/** An allowed point of the view that is far from the starts and the minima. */
function freePlace({ surface, starts, view: [left, right, bottom, top] }) {
  const shares = [0.15, 0.38, 0.62, 0.85];
  const [width, height] = [right - left, top - bottom];
  const places = shares.flatMap((u) =>
    shares.map((v) => [
      roundTo(left + u * width, width / 50),
      roundTo(bottom + v * height, height / 50),
    ]),
  );
  const room = ([x, y]) =>
    Math.min(
      ...[...starts, ...surface.minima].map(([a, b]) =>
        Math.hypot((x - a) / width, (y - b) / height),
      ),
    );
  const allowed = places.map((place) => allowedStart(surface, place).start).filter(Boolean);
  return allowed.reduce((best, place) => (room(place) > room(best) ? place : best), starts[0]);
}

export function showTools({ state, runs }) {
  find("#show-basins").ariaPressed = String(state.basins >= 0);
  find("#show-basins").disabled = !runs.length;
  find("#show-relief").ariaPressed = String(Boolean(state.camera));
  find("#theme").disabled = Boolean(state.camera);
  find("#add-start").disabled = state.starts.length >= MOST_STARTS;
  find("#drop-start").hidden = state.starts.length < 2;
  const choices = new Map(runs.map(({ index, label }) => [index, label]));
  const menu = Object.assign(find("#basins-of"), { hidden: state.basins < 0 });
  if (menu.dataset.choices !== String([...choices])) {
    menu.dataset.choices = [...choices];
    menu.replaceChildren(
      ...[...choices].map(([value, label]) => element("option", { value }, label)),
    );
  }
  menu.value = state.basins;
}
