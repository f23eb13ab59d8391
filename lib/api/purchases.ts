import * as v from "valibot";
import { countsOf } from "../apply/attempt-report.js";
import { applyFacts } from "../apply/commit.js";
import type { Worker } from "../apply/context.js";
import { purchaseData } from "../billing/grants/notices.js";
import { findPurchase } from "../billing/lookup.js";
import { type Purchase, waitingFor } from "../billing/purchase.js";
import type { Credit } from "../billing/records.js";
import { fields, userId, wholeNumber } from "../config/checks.js";
import { RequestError } from "../config/request-error.js";
import { idsOf, readStoredAccount } from "../ledger/account-item.js";
import { listPurchases, PURCHASE_PLACE } from "../ledger/purchases.js";
import { consult } from "../ledger/records.js";
import type { PurchaseView } from "./answers.js";
import { type Api, found, isoOrNull, type Route, route } from "./route.js";

const DEFAULT_PAGE_SIZE = 20;
const MAX_PAGE_SIZE = 100;
const UNKNOWN = "No order, Session, payment or invoice with this id is known yet.";

type Reader = Pick<Worker, "table" | "settings">;

function lookUp({ table, settings }: Reader, id: string): Promise<Purchase | undefined> {
  return consult(table, (books) => findPurchase({ rules: settings, books }, id));
}

function purchaseView(purchase: Purchase): PurchaseView {
  const { grant, paidAtSeconds, contradictions, unconfirmed, voided } = purchase;
  const { version: _, ...data } = purchaseData(purchase, grant, 0);
  const paidAt = isoOrNull(paidAtSeconds && paidAtSeconds * 1000);
  return { ...data, paidAt, waitingFor: waitingFor(purchase) ?? null, contradictions, unconfirmed, voided };
}

export async function readPurchase(reader: Reader, id: string): Promise<PurchaseView | undefined> {
  const purchase = await lookUp(reader, id);
  const view = purchase && purchaseView(purchase);
  return view?.account ? { ...view, account: (await readStoredAccount(reader.table, view.account)).id } : view;
}

/** A subscription's invoice is claimed with its subscription. The commit decides, so of two racing claims one wins. */
async function claim(api: Api, id: string, account: string): Promise<PurchaseView> {
  const { table } = api;
  const purchase = await lookUp(api, id);
  const { kind, id: holderId } = purchase?.subscriptionId
    ? ({ kind: "subscription", id: purchase.subscriptionId } as const)
    : (purchase?.ours && purchase.holder) || {};
  if (!kind || kind === "session" || !holderId)
    throw new RequestError("not_found", "No purchase of a product, a plan or an order with this id is known yet.");
  const claimant = await readStoredAccount(table, account);
  if (purchase?.account === undefined || idsOf(claimant).includes(purchase.account)) {
    const facts = [{ kind, id: holderId, facts: { claimed: claimant.id } }];
    api.telemetry.measure(countsOf(await applyFacts(api, { facts, knownSinceMs: -Infinity, unlessOwned: id })));
  }
  const view = await readPurchase(api, id);
  if (view?.account === (await readStoredAccount(table, account)).id) return view;
  throw new RequestError("already_owned", "The purchase is another account's.");
}

async function expire(api: Api, id: string): Promise<PurchaseView> {
  const purchase = await lookUp(api, id);
  const { holder, grant } = found(purchase?.grant && purchase, "No purchase with this id has been granted yet.");
  const expiredAt = api.now();
  // A subscription's credits can outlast their date. Once none is left to end, a repeat writes nothing.
  const mayLast = ({ usableAt = 0, expiresAt = Infinity, subscriptionId }: Credit): boolean =>
    usableAt <= expiredAt && (expiresAt > expiredAt || subscriptionId !== undefined);
  if (holder.kind !== "session" && grant?.credits.some(mayLast)) {
    const facts = [{ kind: holder.kind, id: holder.id, facts: { expiredAt } }];
    api.telemetry.measure(countsOf(await applyFacts(api, { facts, knownSinceMs: -Infinity })));
  }
  return found(await readPurchase(api, id), UNKNOWN);
}

export const PURCHASE_ROUTES: readonly Route[] = [
  route("GET", "/v1/purchases/-", {
    name: "getPurchase",
    summary: "Read a purchase by its order, Session, PaymentIntent or invoice id",
    answer: "PurchaseView",
    errors: ["not_found"],
    handle: async (api, { params }) => found(await readPurchase(api, params.id), UNKNOWN),
  }),

  route("POST", "/v1/purchases/-/claim", {
    name: "claimPurchase",
    summary: "Give a purchase that has no owner to an account",
    body: fields({ account: userId }),
    answer: "PurchaseView",
    errors: ["not_found", "already_owned"],
    handle: (api, { params, body }) => claim(api, params.id, body.account),
  }),

  route("POST", "/v1/purchases/-/expire", {
    name: "expirePurchase",
    summary: "End what is left of a purchase's credits now, so that a later refund does not take it again",
    answer: "PurchaseView",
    errors: ["not_found", "too_old"],
    handle: (api, { params }) => expire(api, params.id),
  }),

  route("GET", "/v1/accounts/-/purchases", {
    name: "listPurchases",
    summary: "Read a page of the account's purchases, pending ones too",
    params: {
      limit: v.optional(v.pipe(v.string(), v.transform(Number), wholeNumber(1, MAX_PAGE_SIZE))),
      cursor: v.optional(v.pipe(v.string(), v.regex(PURCHASE_PLACE, "the `next` of the page before"))),
    },
    answer: "PurchasesView",
    async handle({ table, settings }, { params: { id, limit = DEFAULT_PAGE_SIZE, cursor } }) {
      const stored = await readStoredAccount(table, id);
      const { ids, next = null } = await listPurchases(table, idsOf(stored), limit, cursor);
      const purchases = await consult(table, (books) =>
        ids.flatMap((each) => findPurchase({ rules: settings, books }, each) ?? []),
      );
      return { data: purchases.map((each) => ({ ...purchaseView(each), account: stored.id })), next };
    },
  }),
];
