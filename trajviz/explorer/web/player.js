// Play, pause, scrub and single-step.

import { find, setText } from "./dom.js";
import { clamp } from "./numbers.js";
import { onSlide } from "./touch.js";

/** Steps per second. It opens slowly, because the big moves happen in the first few steps. */
const pace = (step) => 3 + 0.45 * step;

function blurButton() {
  if (document.activeElement.matches("button, [type=checkbox]")) document.activeElement.blur();
}

export class Player {
  #app;
  #request = null;

  constructor(app) {
    this.#app = app;
    const stepBy = (count) => () => this.seek(app.state.step + count);
    const keys = { " ": () => this.toggle(), ",": stepBy(-1), ".": stepBy(1) };
    find("#play").addEventListener("click", keys[" "]);
    find("#back").addEventListener("click", keys[","]);
    find("#forward").addEventListener("click", keys["."]);
    find("#scrubber").max = model.steps;
    onSlide(find("#scrubber"), () => this.seek(find("#scrubber").valueAsNumber));
    // A button that was clicked lets go of the focus, or Space would press it again.
    addEventListener("click", ({ detail, target }) => {
      if (detail) setTimeout(() => target.closest("button, label") && blurButton());
    });
    addEventListener("keydown", (event) => {
      const taken = `textarea, select, [type=text], [type=search]${event.key === " " ? ", button, [type=checkbox]" : ""}`;
      if (!keys[event.key] || event.target.matches(taken) || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      keys[event.key]();
    });
  }

  seek(step) {
    cancelAnimationFrame(this.#request);
    this.#request = null;
    this.#app.update({ step: clamp(step, 0, model.steps) });
  }

  toggle() {
    const { step } = this.#app.state;
    if (this.#request) this.seek(step);
    else this.#advance(step % model.steps, performance.now());
  }

  #advance(position, then) {
    if (position >= model.steps) return this.seek(model.steps);
    this.#app.update({ step: Math.floor(position) }, { passing: true });
    this.#request = requestAnimationFrame((now) => {
      this.#advance(position + pace(position) * clamp((now - then) / 1000, 0, 0.1), now);
    });
  }

  show({ step }) {
    find("#play").setAttribute("aria-label", this.#request ? "Pause" : "Play");
    find("#scrubber").value = step;
    find("#scrubber").style.setProperty("--share", step / model.steps);
    setText(find("#counter"), `${step} / ${model.steps}`);
  }
}
