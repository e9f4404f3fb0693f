// Telling a finger that uses a control from one that only scrolls the page past it.

const TOUCH_SLACK = 8;

/**
 * Gives a function that says whether input must wait. `decided` hears whether the touch was meant
 * for the control: it was if it went sideways, or nowhere.
 */
export function guardTouch(node, decided) {
  let touch = null;
  const listen = (name, listener) => node.addEventListener(name, listener, { passive: true });
  listen("touchstart", ({ touches: [{ clientX, clientY }] }) => {
    touch = { clientX, clientY, scrolls: false };
  });
  listen("touchmove", ({ touches: [now] }) => {
    if (!touch || touch.scrolls) return;
    const [dx, dy] = ["clientX", "clientY"].map((axis) => Math.abs(now[axis] - touch[axis]));
    if (Math.max(dx, dy) < TOUCH_SLACK) return;
    touch = dx > dy ? null : { scrolls: true };
    decided(!touch);
  });
  for (const name of ["touchend", "touchcancel"]) {
    listen(name, () => {
      if (touch) decided(name === "touchend" && !touch.scrolls);
      touch = null;
    });
  }
  return () => touch !== null;
}

/** Calls `moved` when the reader moves a range input, and puts it back after a scrolling touch. */
export function onSlide(track, moved) {
  let before;
  let touched = false;
  track.addEventListener("pointerdown", ({ pointerType }) => {
    [before, touched] = [track.value, pointerType === "touch"];
  });
  const waits = guardTouch(track, (meant) => {
    touched = false;
    if (!meant) track.value = before;
    else if (track.value !== before) moved();
  });
  track.addEventListener("input", () => touched || waits() || moved());
}
