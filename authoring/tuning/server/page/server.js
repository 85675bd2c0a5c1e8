// Requests to the server. They wait out a restart or a lost connection, and `trouble` says so meanwhile.
const token = new URLSearchParams(location.search).get("token");
const { study } = document.body.dataset;
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// A request that hangs is made again after this long, and then after twice as long each time.
const PATIENCE_SECONDS = { json: 10, arrayBuffer: 60 };

export class Server {
  #troubles = new Map();

  get trouble() {
    return [...this.#troubles.values()].at(-1);
  }

  /** `path` may be a function, which is asked again for each attempt. */
  json(path) {
    return this.#ask(path, {}, "json");
  }

  bytes(path) {
    return this.#ask(path, {}, "arrayBuffer");
  }

  post(path, content, key) {
    const headers = { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) };
    return this.#ask(path, { method: "POST", headers, body: JSON.stringify(content) }, "json");
  }

  async #ask(path, options, kind) {
    const headers = { ...options.headers, "X-Study": study, ...(token && { Authorization: `Bearer ${token}` }) };
    for (let attempt = 0, patience = PATIENCE_SECONDS[kind]; ; attempt++) {
      let cause = "the server does not answer";
      let seconds = Math.min(0.5 * 2 ** attempt, 5);
      let isFinal = false;
      try {
        const signal = AbortSignal.timeout(1000 * patience);
        const response = await fetch(path.call?.() ?? path, { ...options, headers, signal });
        this.#troubles.delete(options);
        if (response.ok) return await response[kind]();
        // 409 is another study on this port. A rating waits until its own is back.
        isFinal = response.status < 500 && ![408, 409, 429].includes(response.status);
        seconds = Number(response.headers.get("Retry-After")) || seconds;
        cause = (await response.json()).error;
      } catch (error) {
        if (error.name === "TimeoutError") patience *= 2;
      }
      if (isFinal) throw new Error(cause);
      this.#troubles.set(options, `Trying again: ${cause}.`);
      await pause(1000 * seconds);
    }
  }
}
