import { setTimeout as sleep } from "node:timers/promises";
import { signatureFor } from "../../testing/stripe-events.js";

const TIMEOUT_MS = 30_000;
const PAUSE_MS = 1000;

export interface Answer {
  /** Absent if none came. */
  readonly status?: number;
  readonly result?: string;
  readonly error?: { readonly code?: string; readonly message?: string };
}

/** With one signature for each secret, as Stripe sends during a roll. The functions may not have the newest yet. */
export async function post(url: string, secrets: readonly string[], event: object): Promise<Answer> {
  const body = JSON.stringify(event, undefined, 2);
  const seconds = Math.floor(Date.now() / 1000);
  const signatures = secrets.map((secret) => signatureFor(body, secret, seconds).replace(/^t=\d+,/, ""));
  const headers = {
    "content-type": "application/json; charset=utf-8",
    "stripe-signature": [`t=${seconds}`, ...signatures].join(),
  };
  const init = { method: "POST", headers, body, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) } as const;
  const response = await fetch(url, init).catch(() => undefined);
  const said = (await response?.json().catch(() => undefined)) as Answer | undefined;
  return { ...said, status: response?.status };
}

export function described({ status, error }: Answer): string {
  if (status === undefined) return "The endpoint did not answer.";
  return `The endpoint answered ${status}.${error?.message ? ` ${error.message}` : ""}`;
}

/** Tries again as Stripe would: after a throttle or a fault, and while a new secret is on its way to the functions. */
export async function deliver(
  url: string,
  secrets: readonly string[],
  event: object,
  deadline: number,
): Promise<Answer & { readonly retries: number }> {
  for (let retries = 0, pauseMs = PAUSE_MS; ; retries++, pauseMs *= 2) {
    const answer = await post(url, secrets, event);
    const { status = 503, error } = answer;
    const passing = status === 429 || status >= 500 || error?.code === "bad_signature";
    if (!passing || Date.now() >= deadline) return { ...answer, retries };
    // Few tries, since each bad signature counts towards an alarm.
    await sleep(Math.min(pauseMs, deadline - Date.now()));
  }
}
