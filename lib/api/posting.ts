import * as v from "valibot";
import { text } from "../config/checks.js";
import { invalid, RequestError } from "../config/request-error.js";
import { planNotifications } from "../handlers/plan.js";
import type { LedgerEntry } from "../ledger/entries.js";
import { freeMonthOf } from "../ledger/free-plan.js";
import { kindOf } from "../ledger/kinds.js";
import type { EntryRequest, RequestOptions, RequestResult } from "../ledger/request-keys.js";
import { postRequests } from "../ledger/requests.js";
import { sending, topUpIfShort } from "../selling/top-up-start.js";
import type { EntryView } from "./answers.js";
import { type Api, type Call, iso } from "./route.js";

// What spends, holds, adjustments and returns share.

export type Asked = Omit<EntryRequest, "account" | "idempotencyKey">;

export const operator: v.OptionalSchema<v.GenericSchema<string>, undefined> = v.optional(text(100));

export function entryView(entry: LedgerEntry & { readonly createdAt: number }): EntryView {
  const { key, unit, amount, reason, purchaseId = null, eventId = null, holdId = null, by = null, createdAt } = entry;
  return { key, kind: kindOf(entry), unit, amount, reason, purchaseId, eventId, holdId, by, createdAt: iso(createdAt) };
}

export async function post(api: Api, call: Call, asked: Asked): Promise<EntryView> {
  const request = { ...asked, account: call.params.id, idempotencyKey: call.idempotencyKey };
  const [result] = await postAll(api, [request]);
  return answerOf(result as RequestResult, call);
}

export function postAll(api: Api, requests: readonly EntryRequest[]): Promise<RequestResult[]> {
  const { table, settings } = api;
  const now = api.now();
  const low = lowBalance(api, now);
  const free = requests[0]?.kind === "adjust" ? undefined : freeMonthOf(settings, now);
  return postRequests(table, requests, now, { rules: settings, low, free, topUp: topUpIfShort(api) });
}

export const isRepeat = (result: RequestResult): boolean => "repeat" in result && result.repeat;

export function entryOrRefusal(result: RequestResult): EntryView | RequestError {
  if (result.outcome === "invalid") return invalid(result.problem);
  if (result.outcome === "key_reused")
    return new RequestError("key_reused", "This Idempotency-Key was first used with another body. Use a new key.");
  const { outcome, entry, createdAt, balance } = result;
  const { unit, amount } = entry;
  if (outcome === "posted") return entryView({ ...entry, createdAt });
  const name = JSON.stringify(unit).slice(1, -1);
  const had = balance === undefined ? `less than ${-amount} ${name}` : `${balance} ${name}, and this needs ${-amount}`;
  const message = `The account had ${had}. This key keeps that answer; try again with a new one.`;
  return new RequestError("not_enough", message, { balance });
}

/** Throws the result if it is a refusal. */
export function answerOf(result: RequestResult, call: Call): EntryView {
  if (isRepeat(result)) call.markRepeat();
  const answer = entryOrRefusal(result);
  if (answer instanceof RequestError) throw answer;
  return answer;
}

/** Nothing unless a destination takes `balance.low`, so that a threshold alone slows no spend. */
function lowBalance(api: Api, now: number): RequestOptions["low"] {
  const { lowBalance: thresholds, notify } = api.settings;
  if (![...notify.values()].some(({ types }) => types.includes("balance.low"))) return undefined;
  return {
    thresholds,
    notice({ account, unit, key: entryKey }, balance) {
      const data = { account, unit, balance, threshold: thresholds.get(unit) ?? 0, entryKey };
      const rows = planNotifications(api.settings, { type: "balance.low", data }, now).flatMap(({ row }) => row ?? []);
      return sending(api, rows);
    },
  };
}
