import { redraw } from "./dom.js";

/** The visitor's token lasts as long as the tab, and goes only in a header. */
export const session = {
  /** Why the node wants another token, if it does. */
  refusal: "",
  get token() {
    return sessionStorage.getItem("token") ?? "";
  },
  set token(token) {
    sessionStorage.setItem("token", token);
    this.refusal = "";
  },
};

/**
 * @param {string} path
 * @param {AbortSignal} signal
 */
export async function get(path, signal) {
  const headers = session.token ? { Authorization: `Bearer ${encodeURIComponent(session.token)}` } : undefined;
  const response = await fetch(path, { headers, signal }).catch(() => {
    throw new Error("the node does not answer");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.error?.message ?? body.message ?? `the node answered with status ${response.status}`;
  if (response.status === 401) session.refusal = message;
  throw new Error(message);
}

/**
 * @param {string} name
 * @param {string[][]} [query]
 * @returns {(signal: AbortSignal) => Promise<any>}
 */
export function view(name, query = []) {
  return async (signal) => (await get(`dashboard/api/${name}?${new URLSearchParams(query)}`, signal)).json();
}

const patienceMs = 5000;

/**
 * A Poll keeps the latest answer to a question, and the failure since then if there is one.
 * @template T
 */
export class Poll {
  /** @type {T | undefined} */
  data;
  error = "";

  /** The latest answer, unless it may be out of date. */
  get current() {
    return this.error ? undefined : this.data;
  }

  /**
   * @param {AbortSignal} signal Ends it.
   * @param {(signal: AbortSignal) => Promise<T>} ask
   */
  constructor(signal, ask) {
    void this.#run(signal, ask);
  }

  /**
   * @param {AbortSignal} signal
   * @param {(signal: AbortSignal) => Promise<T>} ask
   */
  async #run(signal, ask) {
    while (!signal.aborted && !session.refusal) {
      const began = performance.now();
      // A frozen node, or a broken network, never fails a request.
      const overdue = setTimeout(() => {
        this.error ||= "the cluster is slow to answer";
        redraw();
      }, patienceMs);
      try {
        this.data = await ask(signal);
        this.error = "";
      } catch (error) {
        this.error = /** @type {Error} */ (error).message;
      }
      clearTimeout(overdue);
      redraw();
      // A large cluster is asked less often, and a hidden tab, which gets no frames, does not ask.
      const rest = Math.min(Math.max(1000, 4 * (performance.now() - began)), 10_000);
      await new Promise((wake) => setTimeout(() => requestAnimationFrame(wake), rest));
    }
  }
}
