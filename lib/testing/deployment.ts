import { isDate } from "node:util/types";
import type { AccountView, EntryView, PurchaseView } from "../api/answers.js";
import type { HttpResponse } from "../api/http.js";
import { type Client, createClient } from "../client/index.js";
import { moveProblem } from "../local/clock.js";
import type { RequestParts } from "../local/http-request.js";
import { later, type Span } from "./time.js";

export interface Answer {
  readonly status: number;
  readonly headers: HttpResponse["headers"];
  readonly body: unknown;
}

export interface TestEvent {
  readonly id: string;
  readonly type: string;
}

/** What a test can do with any deployment, in this process or a runner. */
export interface RunningDeployment {
  /**
   * Signs and delivers each event in turn, and waits for it. Throws if one is refused or fails. On a runner, an earlier
   * event that was waiting for these follows within seconds.
   */
  deliver(...events: readonly TestEvent[]): Promise<void>;
  account(id: string): Promise<AccountView>;
  /** Oldest first. */
  entries(account: string): Promise<EntryView[]>;
  purchase(id: string): Promise<PurchaseView | undefined>;
  /** The app's own client, for spends, holds, adjustments and entitlements by hand. */
  readonly client: Client;
  /** Calls any route under /v1, with the token. */
  api(method: string, path: string, parts?: RequestParts): Promise<Answer>;
  now(): Date;
  /** Moves the clock forward, by a span or to a time, and sweeps. It runs on from there. */
  advance(to: Span | Date): Promise<void>;
}

/** What differs between a deployment in this process and a runner. */
export interface Driver extends Pick<RunningDeployment, "api"> {
  deliverOne(event: TestEvent): Promise<void>;
  now(): number;
  moveTo(ms: number): Promise<void>;
}

export function deploymentOn({ api, deliverOne, now, moveTo }: Driver): RunningDeployment {
  const client = createClient({
    url: "http://paidonce.invalid",
    maxRetries: 0,
    async fetch(url, { method = "GET", headers, body }) {
      const { pathname, search } = new URL(url);
      const answer = await api(method, pathname + search, { body, headers: headers as RequestParts["headers"] });
      return new Response(JSON.stringify(answer.body), { status: answer.status });
    },
  });
  return {
    api,
    client,
    async deliver(...events) {
      for (const event of events) await deliverOne(event);
    },
    account: client.account,
    async entries(account) {
      const entries: EntryView[] = [];
      for await (const entry of client.entries(account)) entries.push(entry);
      return entries.reverse();
    },
    purchase: client.purchase,
    now: () => new Date(now()),
    async advance(to) {
      const fromMs = now();
      const ms = isDate(to) ? to.getTime() : later(fromMs, to);
      const problem = moveProblem(fromMs, ms);
      if (problem) throw new RangeError(problem);
      await moveTo(ms);
    },
  };
}
