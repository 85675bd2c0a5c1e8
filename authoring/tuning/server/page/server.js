// Requests to the server. They wait out a restart or a lost connection, and say so meanwhile.
const token = new URLSearchParams(location.search).get("token");
const { study } = document.body.dataset;
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Server {
  constructor(tell) {
    this.tell = tell;
  }

  json(path) {
    return this.#ask(path, {}, (response) => response.json());
  }

  bytes(path) {
    return this.#ask(path, {}, (response) => response.arrayBuffer());
  }

  rate(candidate, rating, medium) {
    // With the key, a rating whose answer was lost can be sent again and still counts once.
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
    const body = JSON.stringify({ candidate, rating, medium });
    return this.#ask("api/ratings", { method: "POST", headers, body }, (response) => response.json());
  }

  async #ask(path, options, read) {
    const headers = { ...options.headers, "X-Study": study, ...(token && { Authorization: `Bearer ${token}` }) };
    for (let attempt = 0; ; attempt++) {
      let cause = "the server does not answer";
      let seconds = Math.min(0.5 * 2 ** attempt, 5);
      let isFinal = false;
      try {
        const response = await fetch(path, { ...options, headers });
        if (response.ok) {
          const answer = await read(response);
          if (attempt) this.tell("");
          return answer;
        }
        // 409 is another study on this port. A rating waits until its own is back.
        isFinal = response.status < 500 && ![408, 409, 429].includes(response.status);
        seconds = Number(response.headers.get("Retry-After")) || seconds;
        cause = (await response.json()).error;
      } catch {
        // The cause above stands.
      }
      if (isFinal) throw new Error(cause);
      this.tell(`Trying again: ${cause}.`);
      await pause(1000 * seconds);
    }
  }
}
