import * as v from "valibot";
import { linkCustomer, unlinkCustomer } from "../apply/link.js";
import { currency, fields, instantMs, name, oneOf, optional, text, userId, wholeNumber } from "../config/checks.js";
import { MAX_AMOUNT } from "../config/limits.js";
import { invalid, RequestError } from "../config/request-error.js";
import { readStoredAccount } from "../ledger/account-item.js";
import { readAccount } from "../ledger/accounts.js";
import { catchUp } from "../ledger/catch-up.js";
import { PLACE, readEntries } from "../ledger/entries.js";
import { ENTRY_KINDS } from "../ledger/kinds.js";
import { mergeAccounts } from "../ledger/merge.js";
import type { AccountView, LinkView } from "./answers.js";
import { type Asked, entryView, operator, post } from "./posting.js";
import { type Api, iso, type Route, route } from "./route.js";

const DEFAULT_PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 500;

/** A `+` that was not percent-encoded arrives as a space. */
const queryTime = v.pipe(
  v.string(),
  v.transform((time): unknown => time.replace(/(T[\d:.]+) (\d\d:?\d\d)$/, "$1+$2")),
  instantMs,
);
const customerId = v.pipe(v.string(), v.trim(), v.regex(/^[\w-]{1,255}$/, "a Stripe customer id, such as cus_123"));

function checkPrice({ amount, source, priceMinor, currency }: Asked): void {
  if (amount < 0 && (source ?? priceMinor ?? currency) !== undefined)
    throw invalid("Only a positive amount has a source and a price. A negative one takes credits as a spend does.");
  if ((priceMinor === undefined) !== (currency === undefined)) throw invalid("Give priceMinor and currency together.");
  if (priceMinor !== undefined && source !== "paid") throw invalid('Credits with a price need `"source": "paid"`.');
}

async function accountView({ table, now, settings }: Api, id: string): Promise<AccountView> {
  const { formerIds, isKnown, gifts, entryCount, ...shown } = await readAccount(table, id, now(), settings);
  return {
    ...shown,
    expiring: shown.expiring.map((lot) => ({ ...lot, expiresAt: iso(lot.expiresAt) })),
    passes: shown.passes.map(({ sku, until }) => ({ sku, until: iso(until) })),
  };
}

async function setLink(api: Api, account: string, customer: string, linked: boolean): Promise<LinkView> {
  if (api.settings.accounts === "customer") {
    const message = 'With `accounts: "customer"` each customer is its own account, so there are no links.';
    throw new RequestError("links_unused", message);
  }
  await (linked ? linkCustomer : unlinkCustomer)(api, customer, account);
  return { account, customer, linked };
}

export const ACCOUNT_ROUTES: readonly Route[] = [
  route("GET", "/v1/accounts/-", {
    name: "getAccount",
    summary: "Read balances, entitlements and subscriptions. An unknown account is empty",
    answer: "AccountView",
    handle: (api, { params }) => accountView(api, params.id),
  }),

  route("GET", "/v1/accounts/-/entries", {
    name: "listEntries",
    summary: "Read a page of the account's ledger",
    params: {
      limit: v.optional(v.pipe(v.string(), v.transform(Number), wholeNumber(1, MAX_PAGE_SIZE))),
      cursor: v.optional(v.pipe(v.string(), v.regex(PLACE, "the `next` of the page before"))),
      unit: v.optional(name),
      kind: v.optional(oneOf(ENTRY_KINDS)),
      since: v.optional(queryTime),
      until: v.optional(queryTime),
    },
    answer: "EntriesView",
    async handle({ table, now }, { params: { id, limit = DEFAULT_PAGE_SIZE, cursor, ...filter } }) {
      // So that the entries add up to the balance, whether or not the sweeper has come by.
      const stored = await readStoredAccount(table, id);
      if (cursor === undefined && stored.dueAt <= now()) await catchUp(table, id, now());
      const { entries, next } = await readEntries(table, stored.id, limit, cursor, filter);
      return { data: entries.map(entryView), next: next ?? null };
    },
  }),

  route("POST", "/v1/accounts/-/adjust", {
    name: "adjust",
    summary: "Add or remove credits",
    body: fields({
      unit: name,
      amount: v.pipe(wholeNumber(-MAX_AMOUNT, MAX_AMOUNT), v.notValue(0, "an amount other than zero")),
      reason: text(500),
      expiresAt: optional(instantMs),
      source: optional(oneOf(["paid", "free"])),
      priceMinor: optional(wholeNumber(0, MAX_AMOUNT)),
      currency: optional(currency),
      by: operator,
    }),
    keyed: true,
    answer: "EntryView",
    async handle(api, call) {
      const asked = { ...call.body, kind: "adjust" } as const;
      checkPrice(asked);
      return post(api, call, asked);
    },
  }),

  route("POST", "/v1/accounts/-/merge", {
    name: "mergeAccount",
    summary: "Move all that the account has to another, which its id then stands for. This cannot be undone",
    body: fields({ into: userId, by: operator }),
    answer: "AccountView",
    errors: ["merged_elsewhere"],
    async handle(api, { params: { id: account }, body: { into, by }, markRepeat }) {
      const result = await mergeAccounts(api.table, account, into, api.now(), { by });
      if (result.outcome === "invalid") throw invalid(result.problem);
      if (result.outcome === "merged_elsewhere") {
        const message = "The account has been merged into another, and that cannot be undone.";
        throw new RequestError("merged_elsewhere", message);
      }
      if (result.outcome === "repeat") markRepeat();
      return accountView(api, result.into);
    },
  }),

  route("PUT", "/v1/accounts/-/customers/{customer}", {
    name: "linkCustomer",
    summary: "Link a Stripe customer to the account",
    params: { customer: customerId },
    answer: "LinkView",
    errors: ["links_unused"],
    handle: (api, { params }) => setLink(api, params.id, params.customer, true),
  }),

  route("DELETE", "/v1/accounts/-/customers/{customer}", {
    name: "unlinkCustomer",
    summary: "Unlink a Stripe customer from the account",
    params: { customer: customerId },
    answer: "LinkView",
    errors: ["links_unused"],
    handle: (api, { params }) => setLink(api, params.id, params.customer, false),
  }),
];
