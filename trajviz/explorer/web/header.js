// The title, the choice of surface, and the buttons that reset and share.

import { plotCommand } from "./command.js";
import { element, find, setText } from "./dom.js";
import { toFragment } from "./fragment.js";
import { notify } from "./notice.js";
import { savePicture } from "./picture.js";
import { openingState } from "./state.js";
import { surfaceOf } from "./surfaces.js";

/** A page inside a notebook has no address of its own. */
export const ADDRESSED = location.protocol !== "about:";

export const linkTo = (state) => `${location.href.split("#")[0]}#${toFragment(state)}`;

/** Shows the text too, selected, since a browser may keep the clipboard closed. */
async function copy(text, advice = "") {
  const [status, field] = find("#copied").children;
  find("#copied").showPopover();
  field.value = text;
  field.select();
  status.textContent = `Copy this text. ${advice}`;
  try {
    await navigator.clipboard.writeText(text);
    status.textContent = `Copied to the clipboard. ${advice}`;
  } catch {
    // The text is on display, with a request to copy it.
  }
}

function copyCommand(state) {
  const { line, files, unnamed } = plotCommand(state);
  if (unnamed.length) {
    return notify(
      `No command can name ${unnamed.join(" or ")}, which was in no file. Save it in one, and make the page from that.`,
    );
  }
  copy(line, files.length ? `Run it in the folder that has ${files.join(" and ")}.` : "");
}

export function connectHeader(app) {
  const left = new Map();
  const tabs = model.tabs.map((tab) => {
    function onclick() {
      const { surface, on, camera, basins, picked } = app.state;
      left.set(surface.tab, app.state);
      app.update({
        ...(left.get(tab) ?? openingState(surfaceOf(tab))),
        on,
        camera,
        basins,
        picked,
      });
    }
    return element("button", { type: "button", onclick }, tab.name);
  });
  find("#surfaces").append(...tabs);
  find("#surfaces").hidden = tabs.length < 2;
  find("#copy-link").hidden = !ADDRESSED;
  find("#copy-link").addEventListener("click", () => copy(linkTo(app.state)));
  find("#copy-command").addEventListener("click", () => copyCommand(app.state));
  find("#save").addEventListener("click", () => savePicture(app));
  find("#reset").addEventListener("click", () => {
    notify();
    app.update(openingState(surfaceOf(app.state.surface.tab)));
  });
}

export function showHeader({ surface, on }) {
  setText(find("title"), `${surface.title} · trajviz`);
  setText(find("#title"), surface.title);
  setText(find("#formula"), surface.formula);
  find("#formula").title = surface.formula;
  setText(find("#variables"), surface.variables.join(", "));
  setText(
    find("#method"),
    `${surface.method} Rates change only when you retune. ${surface.criterion}`,
  );
  find("#copy-command").disabled = !on.includes(true);
  model.tabs.forEach((tab, i) => {
    find("#surfaces").children[i].ariaPressed = String(tab === surface.tab);
  });
}
