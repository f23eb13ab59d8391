import { setTimeout as sleep } from "node:timers/promises";
import type { EventView } from "../api/answers.js";
import { WEBHOOK_PATH } from "../deployment/functions.js";
import { CLOCK_PATH } from "../local/clock.js";
import type { RequestParts } from "../local/http-request.js";
import { type Answer, deploymentOn, type RunningDeployment, type TestEvent } from "./deployment.js";
import { signatureFor } from "./stripe-events.js";

const PATIENCE_MS = 30_000;
const POLL_MS = 25;

export interface RunnerAccess {
  readonly url: string;
  readonly webhookSecret: string;
  readonly apiToken: string;
}

/** A runner's deployment, and the two halves of its `deliver`. */
export interface RunnerClient extends RunningDeployment {
  /** Signs and posts, and does not wait for the consumer. */
  post(event: object): Promise<"accepted" | "duplicate">;
  /** Waits until the event is processed, waiting or dead. */
  settled(eventId: string): Promise<EventView>;
}

/** Plays Stripe and the app to a runner, over HTTP. */
export async function runnerClient({ url, webhookSecret, apiToken }: RunnerAccess): Promise<RunnerClient> {
  const api = async (method: string, target: string, { body, headers }: RequestParts = {}): Promise<Answer> => {
    const response = await fetch(new URL(url).origin + target, {
      method,
      body: typeof body === "string" ? body : JSON.stringify(body),
      headers: { authorization: `Bearer ${apiToken}`, ...headers },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.json() };
  };
  const call = async <Body>(method: string, target: string, parts?: RequestParts): Promise<Body> => {
    const { status, body } = await api(method, target, parts);
    if (status !== 200) throw new Error(`${target} answered ${status}: ${JSON.stringify(body)}`);
    return body as Body;
  };
  const post: RunnerClient["post"] = async (event) => {
    const body = JSON.stringify(event);
    const headers = { "content-type": "application/json", "stripe-signature": signatureFor(body, webhookSecret) };
    return (await call<{ result: "accepted" | "duplicate" }>("POST", WEBHOOK_PATH, { body, headers })).result;
  };
  const settled = async (eventId: string): Promise<EventView> => {
    for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(POLL_MS)) {
      const event = await call<EventView>("GET", `/v1/events/-?id=${encodeURIComponent(eventId)}`);
      if (["processed", "waiting", "dead"].includes(event.state)) return event;
      if (Date.now() > deadline) throw new Error(`${eventId} is still ${event.state} after ${PATIENCE_MS / 1000} s.`);
    }
  };
  const deliverOne = async (event: TestEvent): Promise<void> => {
    await post(event);
    const { state } = await settled(event.id);
    if (state === "dead") throw new Error(`The ${event.type} event ${event.id} failed. The runner's output says why.`);
  };
  const leadAfter = async (method: string, body?: object): Promise<number> =>
    Date.parse((await call<{ now: string }>(method, CLOCK_PATH, { body })).now) - Date.now();
  // A stack has no clock to read, so this also keeps made-up payments away from one.
  let aheadMs = await leadAfter("GET");
  const moveTo = async (ms: number): Promise<void> => {
    aheadMs = await leadAfter("POST", { now: new Date(ms) });
  };
  return { ...deploymentOn({ api, deliverOne, moveTo, now: () => Date.now() + aheadMs }), post, settled };
}
