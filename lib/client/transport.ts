import type { ErrorCode, ErrorView } from "./views.js";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 4000;
/** A caller that is told to wait longer gets the error instead. */
const LONGEST_RETRY_AFTER_MS = 30_000;
const RETRIED_STATUSES = new Set([408, 429, 500, 502, 503, 504]);

export interface ClientOptions {
  /** The stack's `ApiUrl`. */
  readonly url: string;
  /** The bearer token. Leave it out under IAM authorization. */
  readonly token?: string;
  /**
   * Is called for each try, so it can sign the request.
   * @default globalThis.fetch
   */
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /**
   * For each try, the reply's body included.
   * @default 30000
   */
  readonly timeoutMs?: number;
  /** @default 3 */
  readonly maxRetries?: number;
  /**
   * Sends the spends on one account that are made at the same time as one request. A lone spend does not wait.
   * @default true
   */
  readonly gatherSpends?: boolean;
}

/** `no_reply`: a timeout or a broken connection. `bad_reply`: an answer that is not paidonce's, such as a gateway's. */
export type ClientErrorCode = ErrorCode | "no_reply" | "bad_reply";

type ErrorDetails = Partial<Pick<PaidOnceError, "status" | "objectId" | "balance">> & { readonly cause?: unknown };

export class PaidOnceError extends Error {
  override readonly name = "PaidOnceError";
  readonly code: ClientErrorCode;
  /** Absent if no reply came. */
  readonly status: number | undefined;
  /** The Session or payment that stands in a checkout's way. */
  readonly objectId: string | undefined;
  /** With `not_enough`: what there was. */
  readonly balance: number | undefined;
  /** The request may or may not have taken effect, and it is safe to send it again. */
  readonly retryable: boolean;

  constructor(code: ClientErrorCode, message: string, more: ErrorDetails = {}) {
    super(message, more);
    this.code = code;
    this.status = more.status;
    this.objectId = more.objectId;
    this.balance = more.balance;
    this.retryable = code === "no_reply" || RETRIED_STATUSES.has(more.status ?? 0);
  }
}

export interface Sending {
  readonly body?: object;
  readonly headers?: Readonly<Record<string, string>>;
}

export type Send = <Body>(method: string, target: string, sending?: Sending) => Promise<Body>;

type Outcome = { readonly body: unknown } | { readonly error: PaidOnceError; readonly retryAfterMs?: number };

/** Every route is safe to repeat, so every request is retried, byte for byte. */
export function transport(options: ClientOptions): Send {
  const { maxRetries = 3 } = options;
  const base = baseOf(options.url);
  const token = options.token?.trim();
  if (token && !/^[!-~]+$/.test(token)) throw new TypeError("The token must be one word of ASCII characters.");

  return async <Body>(method: string, target: string, { body, headers }: Sending = {}): Promise<Body> => {
    const all = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body && { "content-type": "application/json" }),
      ...headers,
    };
    const init = { method, headers: all, body: body && JSON.stringify(body), redirect: "manual" } as const;
    for (let retries = 0; ; retries++) {
      const outcome = await once(options, base + target, init);
      if ("body" in outcome) return outcome.body as Body;
      const { error, retryAfterMs = 0 } = outcome;
      if (!(error.retryable && retries < maxRetries && retryAfterMs <= LONGEST_RETRY_AFTER_MS)) throw error;
      const jitterMs = Math.random() * Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** retries);
      await new Promise((resolve) => setTimeout(resolve, retryAfterMs + jitterMs));
    }
  };
}

/** The value is not quoted in an error: it may be a token in the wrong variable. */
function baseOf(url: string): string {
  const base = `${url ?? ""}`.trim();
  // After a `?` or a `#`, no request's path would be a path.
  if (/^https?:\/\/[^\s/?#]+[^\s?#]*$/i.test(base)) return base.replace(/\/+$/, "");
  const fault = base === "" ? "not set" : /^https?:.*[?#]/i.test(base) ? "followed by a ? or a #" : "not a URL";
  throw new TypeError(`The client's url is ${fault}. Give it the deployment's ApiUrl.`);
}

async function once(options: ClientOptions, url: string, init: RequestInit): Promise<Outcome> {
  const { fetch: send = fetch, timeoutMs = 30_000 } = options;
  // Some runtimes that have `fetch` lack `AbortSignal.timeout`.
  const timeout = new AbortController();
  const { signal } = timeout;
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  try {
    const response = await send(url, { ...init, signal });
    return outcomeOf(response, await response.text());
  } catch (cause) {
    const message = signal.aborted
      ? `No reply came within ${timeoutMs} ms.`
      : "The request failed before a reply came.";
    return { error: new PaidOnceError("no_reply", message, { cause }) };
  } finally {
    clearTimeout(timer);
  }
}

function outcomeOf({ ok, status, headers }: Response, text: string): Outcome {
  const body = parsed(text);
  if (ok && body) return { body };
  const { code, message = "", objectId, balance }: Partial<ErrorView["error"]> = body?.error ?? {};
  const error = code
    ? new PaidOnceError(code, message, { status, objectId, balance })
    : new PaidOnceError("bad_reply", `Something other than paidonce answered ${status}.`, { status });
  return { error, retryAfterMs: retryAfterMs(headers.get("retry-after") ?? "") };
}

function parsed(text: string): Partial<ErrorView> | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The header holds seconds or a date. */
function retryAfterMs(header: string): number {
  return Math.max(0, (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()) || 0);
}
