// The title, the choice of surface, and the buttons that reset and share.

import { plotCommand } from "./command.js";
import { element, find, setText } from "./dom.js";
import { toFragment } from "./fragment.js";
import { openingState } from "./state.js";
import { SURFACES } from "./surfaces.js";

/** A page inside a notebook has no address of its own. */
export const ADDRESSED = location.protocol !== "about:";

export const linkTo = (state) => `${location.href.split("#")[0]}#${toFragment(state)}`;

/** Shows the text too, selected, since a browser may keep the clipboard closed. */
async function copy(text) {
  const [status, field] = find("#copied").children;
  find("#copied").showPopover();
  field.value = text;
  field.select();
  try {
    await navigator.clipboard.writeText(text);
    status.textContent = "Copied to the clipboard";
  } catch {
    status.textContent = "Copy this text";
  }
}

export function connectHeader(app) {
  const tabs = SURFACES.map((surface) => {
    const onclick = () => app.update({ ...openingState(surface), on: app.state.on });
    return element("button", { type: "button", onclick }, surface.title);
  });
  find("#surfaces").append(...tabs);
  find("#surfaces").hidden = tabs.length < 2;
  find("#copy-link").hidden = !ADDRESSED;
  find("#copy-link").addEventListener("click", () => copy(linkTo(app.state)));
  find("#copy-command").addEventListener("click", () => copy(plotCommand(app.state)));
  find("#reset").addEventListener("click", () => app.update(openingState(app.state.surface)));
}

export function showHeader({ surface, on }) {
  setText(find("title"), `${surface.title} · trajviz`);
  setText(find("#title"), surface.title);
  setText(find("#formula"), surface.formula);
  find("#formula").title = surface.formula;
  setText(find("#variables"), surface.variables.join(", "));
  setText(find("#method"), surface.method);
  find("#copy-command").disabled = !on.includes(true);
  SURFACES.forEach((each, i) => {
    find("#surfaces").children[i].ariaPressed = String(each === surface);
  });
}
