import * as v from "valibot";
import { linkCustomer, unlinkCustomer } from "../apply/link.js";
import { fields, name, text, wholeNumber } from "../config/checks.js";
import { MAX_AMOUNT } from "../config/limits.js";
import { readAccount } from "../ledger/accounts.js";
import { type LedgerEntry, PLACE, readEntries } from "../ledger/entries.js";
import { type EntryRequest, postRequest } from "../ledger/requests.js";
import { HttpError, type HttpResponse, json } from "./http.js";
import { type Api, type Call, checked, jsonBody, type Route } from "./route.js";
import type { AccountView, EntriesView, EntryView, LinkView } from "./views.js";

const DEFAULT_PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 500;

const pageQuery = v.object({
  limit: v.optional(v.pipe(v.string(), v.transform(Number), wholeNumber(1, MAX_PAGE_SIZE))),
  cursor: v.optional(v.pipe(v.string(), v.regex(PLACE, "the `next` of the page before"))),
});
const spendBody = fields({ unit: name, amount: wholeNumber(1, MAX_AMOUNT), reason: v.optional(text(500), "spend") });
const adjustBody = fields({
  unit: name,
  amount: v.pipe(wholeNumber(-MAX_AMOUNT, MAX_AMOUNT), v.notValue(0, "an amount other than zero")),
  reason: text(500),
});
const customerId = v.pipe(v.string(), v.trim(), v.regex(/^[\w-]{1,255}$/, "a Stripe customer id, such as cus_123"));

function entryView({ key, unit, amount, reason, purchaseId, eventId }: LedgerEntry, createdAt: number): EntryView {
  return {
    key,
    unit,
    amount,
    reason,
    purchaseId: purchaseId ?? null,
    eventId: eventId ?? null,
    createdAt: new Date(createdAt).toISOString(),
  };
}

async function getAccount({ table }: Api, { id }: Call): Promise<HttpResponse> {
  const { balances, entitlements, subscriptions } = await readAccount(table, id);
  return json(200, { id, balances, entitlements, subscriptions } satisfies AccountView);
}

async function getEntries({ table }: Api, { id, query }: Call): Promise<HttpResponse> {
  const given = { limit: query.get("limit") || undefined, cursor: query.get("cursor") || undefined };
  const { limit = DEFAULT_PAGE_SIZE, cursor } = checked(pageQuery, given, "the query");
  const { entries, next } = await readEntries(table, id, limit, cursor);
  return json(200, {
    data: entries.map((entry) => entryView(entry, entry.createdAt)),
    next: next ?? null,
  } satisfies EntriesView);
}

async function post(
  api: Api,
  call: Call,
  body: Omit<EntryRequest, "account" | "idempotencyKey">,
): Promise<HttpResponse> {
  const idempotencyKey = checked(
    text(255),
    call.request.headers["idempotency-key"]?.trim(),
    "the Idempotency-Key header",
  );
  const result = await postRequest(api.table, { ...body, account: call.id, idempotencyKey }, api.now());
  if (result.outcome === "key_reused") {
    throw new HttpError(409, "key_reused", "This Idempotency-Key was first used with another body. Use a new key.");
  }
  const headers: Record<string, string> = result.repeat ? { "idempotent-replayed": "true" } : {};
  if (result.outcome === "posted") return json(200, entryView(result.entry, result.createdAt), headers);
  const unit = JSON.stringify(body.unit).slice(1, -1);
  const message = `The account had less than ${-body.amount} ${unit}. This key keeps that answer; try again with a new one.`;
  throw new HttpError(402, "not_enough", message, headers);
}

function spend(api: Api, call: Call): Promise<HttpResponse> {
  const { amount, ...body } = jsonBody(call, spendBody);
  return post(api, call, { ...body, kind: "spend", amount: -amount });
}

function adjust(api: Api, call: Call): Promise<HttpResponse> {
  return post(api, call, { ...jsonBody(call, adjustBody), kind: "adjust" });
}

function link(linked: boolean): Route["handle"] {
  return async (api, call) => {
    const customer = checked(customerId, call.customer, "the customer");
    if (api.settings.accounts === "customer") {
      throw new HttpError(
        409,
        "links_unused",
        'With `accounts: "customer"` each customer is its own account, so there are no links.',
      );
    }
    await (linked ? linkCustomer : unlinkCustomer)(api, customer, call.id);
    return json(200, { account: call.id, customer, linked } satisfies LinkView);
  };
}

export const ACCOUNT_ROUTES: readonly Route[] = [
  { method: "GET", path: "/v1/accounts/{id}", handle: getAccount },
  { method: "GET", path: "/v1/accounts/{id}/entries", handle: getEntries },
  { method: "POST", path: "/v1/accounts/{id}/spend", handle: spend },
  { method: "POST", path: "/v1/accounts/{id}/adjust", handle: adjust },
  { method: "PUT", path: "/v1/accounts/{id}/customers/{customer}", handle: link(true) },
  { method: "DELETE", path: "/v1/accounts/{id}/customers/{customer}", handle: link(false) },
];
