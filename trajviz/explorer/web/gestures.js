// Moving the start and the view, by pointer, touch and keyboard.

import { find } from "./dom.js";
import { roundTo } from "./numbers.js";
import { allowedStart, allowsView } from "./state.js";

const [GRAB_RADIUS, CLICK_SLACK, KEY_STRIDE, ZOOM_STRIDE] = [24, 5, 8, 1.6];
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const pixelOf = (event) => [event.offsetX, event.offsetY];
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const midpoint = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

export function connectGestures(canvas, app) {
  const startPixel = () => app.mapFrame.pixel(app.state.start);
  const nearStart = (pixel) => distance(pixel, startPixel()) < GRAB_RADIUS;
  const centre = () => [canvas.clientWidth / 2, canvas.clientHeight / 2];

  /** The point under a pixel, without the digits that are finer than `share` of a pixel. */
  function pointAt(pixel, share) {
    const frame = app.mapFrame;
    const [x, y] = frame.point(pixel);
    return [roundTo(x, share / frame.scaleX), roundTo(y, share / frame.scaleY)];
  }

  function placeStart(pixel) {
    const start = allowedStart(app.state.surface, pointAt(pixel, 2));
    if (start) app.update({ start });
  }

  /** Carries what lies under the pixel `from` to the pixel `to`, magnified by `zoom`. */
  function moveView(from, to, zoom = 1) {
    const source = (pixel) => pixel.map((value, i) => from[i] + (value - to[i]) / zoom);
    const [left, bottom] = pointAt(source([0, canvas.clientHeight]), 0.05);
    const [right, top] = pointAt(source([canvas.clientWidth, 0]), 0.05);
    const view = [left, right, bottom, top];
    if (allowsView(app.state.surface, view)) app.update({ view });
  }

  const pointers = new Map();
  let gesture;

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    gesture = pointers.size > 1 ? "pan" : nearStart(pixelOf(event)) ? "drag" : "click";
  });

  canvas.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), pixelOf(event)];
    if (!before) return canvas.classList.toggle("grab", nearStart(now));
    if (gesture === "click" && distance(before, now) < CLICK_SLACK) return;
    const other = [...pointers.values()].find((pixel) => pixel !== before);
    pointers.set(event.pointerId, now);
    if (gesture === "drag") return placeStart(now);
    gesture = "pan";
    if (!other) return moveView(before, now);
    const zoom = distance(now, other) / distance(before, other);
    moveView(midpoint(before, other), midpoint(now, other), zoom);
  });

  canvas.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && gesture === "click") placeStart(pixelOf(event));
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A trackpad's pinch arrives as a wheel with Ctrl held, in much smaller amounts.
    moveView(pixelOf(event), pixelOf(event), Math.exp(-event.deltaY / (event.ctrlKey ? 120 : 500)));
  });

  const zoomIn = () => moveView(centre(), centre(), ZOOM_STRIDE);
  const zoomOut = () => moveView(centre(), centre(), 1 / ZOOM_STRIDE);
  const goHome = () => app.update({ view: app.state.surface.view });
  find("#zoom-in").addEventListener("click", zoomIn);
  find("#zoom-out").addEventListener("click", zoomOut);
  find("#zoom-home").addEventListener("click", goHome);

  canvas.addEventListener("keydown", (event) => {
    const direction = DIRECTIONS[event.key];
    const zoom = { "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: goHome }[event.key];
    if (!(direction || zoom) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const shifted = (pixel, stride) => pixel.map((value, i) => value + stride * direction[i]);
    if (zoom) zoom();
    else if (event.shiftKey) moveView(shifted(centre(), 5 * KEY_STRIDE), centre());
    else placeStart(shifted(startPixel(), KEY_STRIDE));
  });
}
