// Moving the starts, the view and the camera, by pointer, touch and keyboard.

import { find } from "./dom.js";
import { notify } from "./notice.js";
import { clamp, roundTo } from "./numbers.js";
import { ELEVATIONS } from "./relief.js";
import { allowedStart, allowsView, holding } from "./state.js";

const [GRAB_RADIUS, CLICK_SLACK, KEY_STRIDE, ZOOM_STRIDE] = [24, 5, 8, 1.6];
const DEGREES_PER_PIXEL = 0.4;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** Inside another page, the wheel and an upward swipe belong to that page. */
const EMBEDDED = window.self !== window.top;

export const pixelOf = (event) => [event.offsetX, event.offsetY];
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const midpoint = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

/** The point under a pixel, without the digits that are finer than `share` of a pixel. */
function pointAt(frame, pixel, share) {
  const [x, y] = frame.point(pixel);
  return [roundTo(x, share / frame.scaleX), roundTo(y, share / frame.scaleY)];
}

/** Carries what lies under the flat frame's pixel `from` to the pixel `to`, magnified by `zoom`. */
function moveView(app, from, to, zoom = 1) {
  const frame = app.flatFrame;
  const source = (pixel) => pixel.map((value, i) => from[i] + (value - to[i]) / zoom);
  const [left, bottom] = pointAt(frame, source([0, frame.height]), 0.05);
  const [right, top] = pointAt(frame, source([frame.width, 0]), 0.05);
  const view = [left, right, bottom, top];
  if (allowsView(app.state.surface, view)) app.update({ view });
}

/** About the minimum that is nearest to the start, or else the start, so that it stays in sight. */
function zoomOnLandmark(app, zoom) {
  const { flatFrame: frame, state } = app;
  const [start, ...minima] = [state.starts.at(-1), ...state.surface.minima].map((p) =>
    frame.pixel(p),
  );
  minima.sort((a, b) => distance(a, start) - distance(b, start));
  const centre = [frame.width / 2, frame.height / 2];
  const anchor = [...minima, start].find((pixel) => frame.holds(...pixel)) ?? centre;
  moveView(app, anchor, anchor, zoom);
}

function turn(app, from, to) {
  const [up, around] = app.state.camera;
  const [dx, dy] = to.map((value, i) => DEGREES_PER_PIXEL * (value - from[i]));
  const camera = [clamp(up + dy, ELEVATIONS.low, ELEVATIONS.high), (around - dx) % 360];
  app.update({ camera: camera.map((degrees) => roundTo(degrees, 0.1)) });
}

function placeStart(app, which, point) {
  if (point.some(Number.isNaN)) return;
  const { surface, starts, view } = app.state;
  const { start, reason } = allowedStart(surface, point);
  notify(reason);
  if (!start) return;
  const shown = app.flatFrame.holds(...app.flatFrame.pixel(start));
  app.update({
    starts: starts.with(which, start),
    view: shown ? view : holding(app.flatFrame.view, [start]),
  });
}

export function connectGestures(canvas, app) {
  canvas.classList.toggle("embedded", EMBEDDED);
  connectPointer(canvas, app);
  canvas.addEventListener("wheel", (event) => {
    if (EMBEDDED && !event.ctrlKey && !event.metaKey) return notify("Hold Ctrl or ⌘ to zoom.");
    event.preventDefault();
    // A trackpad's pinch arrives as a wheel with Ctrl held, in much smaller amounts.
    const zoom = Math.exp(-clamp(event.deltaY / (event.ctrlKey ? 120 : 500), -0.8, 0.8));
    if (app.state.camera) zoomOnLandmark(app, zoom);
    else moveView(app, pixelOf(event), pixelOf(event), zoom);
  });

  const zoomIn = () => zoomOnLandmark(app, ZOOM_STRIDE);
  const zoomOut = () => zoomOnLandmark(app, 1 / ZOOM_STRIDE);
  const goHome = () => app.update({ view: holding(app.state.surface.view, app.state.starts) });
  find("#zoom-in").addEventListener("click", zoomIn);
  find("#zoom-out").addEventListener("click", zoomOut);
  find("#zoom-home").addEventListener("click", goHome);

  canvas.addEventListener("keydown", (event) => {
    const direction = DIRECTIONS[event.key];
    const zoom = { "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: goHome }[event.key];
    if (!(direction || zoom) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (zoom) return zoom();
    const shifted = (pixel, stride) => pixel.map((value, i) => value + stride * direction[i]);
    const far = shifted([0, 0], 5 * KEY_STRIDE);
    if (event.shiftKey) return (app.state.camera ? turn : moveView)(app, far, [0, 0]);
    const pixel = shifted(app.flatFrame.pixel(app.state.starts.at(-1)), KEY_STRIDE);
    placeStart(app, -1, pointAt(app.flatFrame, pixel, 2));
  });
}

function connectPointer(canvas, app) {
  const pointers = new Map();
  let gesture;
  let held;
  function startNear(pixel) {
    const away = app.state.starts.map((start) => distance(pixel, app.mapFrame.pixel(start)));
    const near = away.filter((length) => length < GRAB_RADIUS);
    return near.length ? away.indexOf(Math.min(...near)) : null;
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    held = startNear(pixelOf(event));
    gesture = pointers.size > 1 ? "pan" : held === null ? "click" : "drag";
  });
  // Even inside another page, a finger on a start drags it, and two fingers zoom.
  canvas.addEventListener("touchstart", (event) => gesture === "click" || event.preventDefault());

  canvas.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), pixelOf(event)];
    if (!before) return canvas.classList.toggle("grab", startNear(now) !== null);
    if (gesture === "click" && distance(before, now) < CLICK_SLACK) return;
    const upright = Math.abs(now[1] - before[1]) > Math.abs(now[0] - before[0]);
    if (gesture === "click" && EMBEDDED && event.pointerType === "touch" && upright) {
      return pointers.delete(event.pointerId);
    }
    const other = [...pointers.values()].find((pixel) => pixel !== before);
    pointers.set(event.pointerId, now);
    if (gesture === "drag") {
      const onMap = [
        clamp(now[0], 0, canvas.clientWidth - 2),
        clamp(now[1], 0, canvas.clientHeight - 2),
      ];
      return placeStart(
        app,
        held,
        pointAt(
          app.mapFrame,
          onMap.map((px) => Math.max(px, 2)),
          2,
        ),
      );
    }
    gesture = "pan";
    if (!other) return (app.state.camera ? turn : moveView)(app, before, now);
    const zoom = distance(now, other) / distance(before, other);
    if (app.state.camera) zoomOnLandmark(app, zoom);
    else moveView(app, midpoint(before, other), midpoint(now, other), zoom);
  });

  canvas.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && gesture === "click") {
      placeStart(app, -1, pointAt(app.mapFrame, pixelOf(event), 2));
    }
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
}
