// A sentence over the map, for a few seconds: why something was refused, or what was done.

import { find } from "./dom.js";

let noticeTimer;

export function notify(text = "") {
  find("#notice").textContent = text;
  clearTimeout(noticeTimer);
  if (text) noticeTimer = setTimeout(notify, 2500 + 50 * text.length);
}
