import { errorFor, type HithertoError, UnavailableError } from "./errors.js";

export interface ConnectOptions {
  /** By default HITHERTO_API_KEY. */
  apiKey?: string | undefined;
  /** How long to keep trying a request that is safe to repeat. 30 by default. */
  retrySeconds?: number | undefined;
  fetch?: typeof fetch | undefined;
}

export interface Exchange {
  method: string;
  path: string;
  headers?: Record<string, string>;
  body?: string | Blob | undefined;
  /** Whether it may be sent again when nobody knows if it arrived. */
  repeatable: boolean;
  /** An upload or a download has no time limit. A download's body is left for the caller to read. */
  stream?: "up" | "down" | undefined;
  signal?: AbortSignal | undefined;
}

const TIMEOUT_MS = 120_000;
const environment = (globalThis as { process?: { env?: Record<string, string | undefined> } }).process?.env;

/** Sends requests to one server, again and again while that is safe and may help. */
export class Transport {
  readonly patienceMs: number;
  readonly #url: string;
  readonly #authorization: Record<string, string>;
  readonly #fetch: typeof fetch;

  constructor(url: string | undefined, options: ConnectOptions) {
    this.#url = (url || environment?.HITHERTO_URL || "http://127.0.0.1:8080").replace(/\/+$/, "");
    if (!/^https?:\/\//.test(this.#url)) throw errorFor("Setup", "a server's URL must begin with http:// or https://");
    const key = (options.apiKey ?? environment?.HITHERTO_API_KEY)?.trim();
    this.#authorization = key ? { Authorization: `Bearer ${key}` } : {};
    this.#fetch = options.fetch ?? fetch;
    this.patienceMs = (options.retrySeconds ?? 30) * 1000;
  }

  async send<T>(exchange: Exchange): Promise<{ response: Response; json: T }> {
    const deadline = Date.now() + this.patienceMs;
    for (let backoff = 100; ; backoff = Math.min(backoff * 2, 4000)) {
      const { response, json, failure, again } = await this.#attempt(exchange);
      if (!failure) return { response, json: json as T };
      const asked = Number(response?.headers.get("Retry-After")) * 1000 || 0;
      const pause = Math.max(asked, backoff * (0.5 + Math.random() / 2));
      if (!again || Date.now() + pause > deadline) throw failure;
      await sleep(pause, exchange.signal);
    }
  }

  async #attempt({ method, path, body, repeatable, stream, signal, ...exchange }: Exchange): Promise<Outcome> {
    const headers = new Headers({ ...this.#authorization, ...exchange.headers });
    const limits = [signal, stream ? undefined : AbortSignal.timeout(TIMEOUT_MS)].filter((limit) => !!limit);
    const request = { method, headers, body, redirect: "manual", signal: AbortSignal.any(limits) } as const;
    try {
      const response = await this.#fetch.call(undefined, this.#url + path, request);
      return stream === "down" && response.ok ? { response } : read(response, await response.text(), repeatable);
    } catch (cause) {
      signal?.throwIfAborted();
      const failure = errorFor("Unavailable", `cannot reach the server at ${new URL(this.#url).host}`);
      return { failure: Object.assign(failure, { cause }), again: repeatable };
    }
  }
}

type Outcome =
  | { response: Response; json?: unknown; failure?: never; again?: never }
  | { response?: Response; json?: never; failure: HithertoError; again: boolean };

function read(response: Response, text: string, repeatable: boolean): Outcome {
  const json = parsed(text);
  if (response.ok && json) return { response, json };
  const { code, error, retryable, ...details } = json ?? {};
  if (typeof code === "string" && typeof error === "string") {
    // An error that names an operation is that of a stored job, which would only answer the same again.
    const again = retryable === true && !("operation_id" in details);
    return { response, failure: errorFor(code, error, details, response.status), again };
  }
  const foreign = `the server answered ${response.status}, and not as Hitherto does`; // a proxy, or another service
  const failure = errorFor([429, 502, 503, 504].includes(response.status) ? "Unavailable" : "InternalError", foreign);
  return { response, failure, again: repeatable && failure instanceof UnavailableError };
}

function parsed(text: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export async function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  signal?.throwIfAborted();
  await new Promise<void>((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
  signal?.throwIfAborted();
}
