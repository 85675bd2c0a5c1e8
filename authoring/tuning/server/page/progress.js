// What this rater has answered in this study. It outlasts a reload, and all tabs share it.
const STEPS_KEPT = 20;

export class Progress {
  #known = { rate: 0, pick: 0, steps: [] };

  constructor(study) {
    this.name = `sceneproof ${study}`;
  }

  get text() {
    const { rate, pick } = this.#read();
    return [rate && `${rate} rated`, pick && `${pick} picked`].filter(Boolean).join(", ");
  }

  /** The answer to take back. One from a headset would be judged again on the wrong medium. */
  get last() {
    const step = this.#read().steps.at(-1);
    return step?.medium === "desktop" ? step : undefined;
  }

  add(step) {
    const known = this.#read();
    this.#write({ ...known, [step.task]: known[step.task] + 1, steps: [...known.steps, step].slice(-STEPS_KEPT) });
  }

  remove({ task, key }) {
    const known = this.#read();
    const steps = known.steps.filter((step) => step.key !== key);
    this.#write({ ...known, [task]: known[task] - (known.steps.length - steps.length), steps });
  }

  // A browser that blocks storage throws. The count then lasts as long as the page.
  #read() {
    try {
      return JSON.parse(localStorage.getItem(this.name)) ?? this.#known;
    } catch {
      return this.#known;
    }
  }

  #write(known) {
    this.#known = known;
    try {
      localStorage.setItem(this.name, JSON.stringify(known));
    } catch {
      // See above.
    }
  }
}
