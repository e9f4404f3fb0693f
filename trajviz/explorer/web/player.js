// Play, pause, scrub and single-step.

import { find, setText } from "./dom.js";
import { clamp } from "./numbers.js";

/** Steps per second. It opens slowly, because the big moves happen in the first few steps. */
const pace = (step) => 3 + 0.45 * step;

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
    find("#scrubber").addEventListener("input", ({ target }) => this.seek(target.valueAsNumber));
    addEventListener("keydown", (event) => {
      const taken = `textarea, [type=text]${event.key === " " ? ", button, [type=checkbox]" : ""}`;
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
    this.#app.update({ step: Math.floor(position) });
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
