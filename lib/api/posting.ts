import * as v from "valibot";
import { enqueue } from "../aws/queue.js";
import { errorFields } from "../aws/telemetry.js";
import { text } from "../config/checks.js";
import { invalid, RequestError } from "../config/request-error.js";
import { type Planned, planNotifications } from "../handlers/plan.js";
import type { LedgerEntry } from "../ledger/entries.js";
import { freeMonthOf } from "../ledger/free-plan.js";
import { withKind } from "../ledger/kinds.js";
import type { EntryRequest, RequestOptions, RequestResult } from "../ledger/request-keys.js";
import { postRequests } from "../ledger/requests.js";
import { topUpIfShort } from "../selling/top-up-start.js";
import type { EntryView } from "./answers.js";
import { type Api, type Call, iso } from "./route.js";

// What spends, holds, adjustments and returns share.

export type Asked = Omit<EntryRequest, "account" | "idempotencyKey">;
type Posted = LedgerEntry & { readonly createdAt: number };

export const operator: v.OptionalSchema<v.GenericSchema<string>, undefined> = v.optional(text(100));

export function entryView(entry: Posted): EntryView {
  const {
    key,
    kind,
    unit,
    amount,
    reason,
    purchaseId = null,
    eventId = null,
    holdId = null,
    by = null,
  } = withKind(entry);
  return { key, kind, unit, amount, reason, purchaseId, eventId, holdId, by, createdAt: iso(entry.createdAt) };
}

export async function post(api: Api, call: Call<{ readonly id: string }>, asked: Asked): Promise<Posted> {
  const request = { ...asked, account: call.params.id, idempotencyKey: call.idempotencyKey };
  const [result] = await postAll(api, [request]);
  return answerOf(result as RequestResult, call.markRepeat);
}

export async function postAll(api: Api, requests: readonly EntryRequest[]): Promise<RequestResult[]> {
  const { table, settings } = api;
  const now = api.now();
  const low = lowBalance(api, now);
  const free = requests[0]?.kind === "adjust" ? undefined : freeMonthOf(settings, now);
  const results = await postRequests(table, requests, now, { rules: settings, low, free, topUp: topUpIfShort(api) });
  await Promise.all(results.map((result) => "entry" in result && result.wentLow && low?.queue(result.entry)));
  return results;
}

/** Throws the result if it is a refusal. */
export function answerOf(result: RequestResult, markRepeat: () => void): Posted {
  if (result.outcome === "invalid") throw invalid(result.problem);
  if (result.outcome === "key_reused") {
    throw new RequestError("key_reused", "This Idempotency-Key was first used with another body. Use a new key.");
  }
  const { outcome, entry, createdAt, repeat, balance } = result;
  const { unit, amount } = entry;
  if (repeat) markRepeat();
  if (outcome === "posted") return { ...entry, createdAt };
  const name = JSON.stringify(unit).slice(1, -1);
  const had = balance === undefined ? `less than ${-amount} ${name}` : `${balance} ${name}, and this needs ${-amount}`;
  const message = `The account had ${had}. This key keeps that answer; try again with a new one.`;
  throw new RequestError("not_enough", message, { balance });
}

/** Nothing unless a destination takes `balance.low`, so that a threshold alone slows no spend. */
function lowBalance(
  { settings, outboxQueue, telemetry }: Api,
  now: number,
): (RequestOptions["low"] & { queue(entry: LedgerEntry): Promise<unknown> }) | undefined {
  const { lowBalance: thresholds, notify } = settings;
  if (![...notify.values()].some(({ types }) => types.includes("balance.low"))) return undefined;
  const planned = new Map<string, Planned[]>();
  return {
    thresholds,
    writes({ account, unit, key: entryKey }, balance) {
      const data = { account, unit, balance, threshold: thresholds.get(unit) ?? 0, entryKey };
      const notifications = planNotifications(settings, { type: "balance.low", data }, now);
      planned.set(entryKey, notifications);
      return notifications.flatMap(({ writes }) => writes);
    },
    queue: ({ key }) =>
      Promise.all((planned.get(key) ?? []).map(({ row }) => row && enqueue(outboxQueue, row))).catch((error) =>
        telemetry.log("warn", "left to the sweeper", { ...errorFields(error) }),
      ),
  };
}
