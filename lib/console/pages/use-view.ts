import { useEffect, useState } from "preact/hooks";
import { href, type Query } from "../links.js";
import type { Progress } from "../protocol.js";
import type { ViewName, ViewOf } from "../views/index.js";
import { type Freshness, useAge, useRefreshes } from "./live.js";
import { call, problemIn } from "./requests.js";

/** The seconds between a view's reads. One that is not listed scans the table or calls Stripe, and is read on request. */
const PACES: Partial<Record<ViewName, number>> = {
  ...{ session: 5, health: 10, events: 10, event: 10, rows: 10, row: 10, journal: 10 },
  ...{ account: 10, entries: 10, trail: 10, activity: 30, history: 30, sales: 30, payload: 30, rowData: 30 },
};
/** A charge, a customer and an address are looked up at Stripe, or by a scan. */
const AT_STRIPE = /^(ch|py|cus)_|@/;
/** A slow read is a costly one, so the rest after it is this many times as long. */
const REST_FACTOR = 10;
const MAX_REST_MS = 300_000;
const RECONNECT_MS = 3000;

export interface Reading<Data> extends Freshness {
  readonly data?: Data;
  readonly progress?: Progress;
  /** Only with a read that a person asked for. */
  readonly isBusy: boolean;
}

function dropsTick(data: unknown): boolean {
  const ticked = [...document.querySelectorAll<HTMLInputElement>("main td.check :checked")];
  const text = JSON.stringify(data);
  return ticked.some(({ value }) => !text.includes(`"id":${JSON.stringify(value)}`));
}

/** Reads a view, and keeps it fresh. Old data stays meanwhile and in an outage, but never that of another subject. */
export function useView<Name extends ViewName>(name: Name, query: Query = {}, again?: unknown): Reading<ViewOf<Name>> {
  type State = Reading<ViewOf<Name>> & { readonly subject: string };
  const [path, subject] = [href(`view/${name}`, query), href(name, { ...query, limit: undefined })];
  const refreshes = useRefreshes();
  const [state, setState] = useState<State>({ subject, isBusy: true });
  useEffect(() => {
    const reading = new AbortController();
    const { signal } = reading;
    const update = (more: Partial<State>): void => {
      if (signal.aborted) return;
      setState((old) => ({ ...(old.subject === subject ? old : { subject, isBusy: true }), ...more }));
    };
    const read = async (isAsked: boolean): Promise<void> => {
      const readAt = Date.now();
      const onProgress = isAsked ? (progress: Progress) => update({ progress }) : undefined;
      const { data, problem } = await call<ViewOf<Name>>(path, { signal, onProgress }).then(
        (data) => ({ data, problem: undefined }),
        (error) => ({ data: undefined, problem: problemIn(error) }),
      );
      const pace = name === "trail" && AT_STRIPE.test(query.id ?? "") ? undefined : PACES[name];
      const restMs =
        problem?.outage === "unreachable"
          ? RECONNECT_MS
          : pace && Math.max(pace * 1000, Math.min(MAX_REST_MS, (Date.now() - readAt) * REST_FACTOR));
      const isHeld = !isAsked && !problem && (name === "events" || name === "rows") && dropsTick(data);
      const news = isHeld || problem?.outage ? {} : { data, readAt };
      update({ ...news, problem, isHeld, isBusy: false, progress: undefined, dueAt: restMs && Date.now() + restMs });
      if (restMs) setTimeout(readIfShown, restMs);
    };
    const readIfShown = (): void => {
      if (document.hidden) document.addEventListener("visibilitychange", readIfShown, { once: true, signal });
      else if (!signal.aborted) void read(false);
    };
    setState((old) => ({ ...old, isBusy: true, problem: old.data === undefined ? undefined : old.problem }));
    void read(true);
    return () => reading.abort();
  }, [path, subject, refreshes, again]);
  const shown: State = state.subject === subject ? state : { subject, isBusy: true };
  useAge(shown);
  return shown;
}
