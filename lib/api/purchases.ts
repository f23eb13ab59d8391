import type { Worker } from "../apply/context.js";
import { findPurchase } from "../billing/lookup.js";
import { purchaseData } from "../billing/notices.js";
import { type Purchase, waitingFor } from "../billing/purchase.js";
import { consult } from "../ledger/records.js";
import { HttpError, type HttpResponse, json } from "./http.js";
import type { Api, Call, Route } from "./route.js";
import type { PurchaseView } from "./views.js";

function purchaseView(purchase: Purchase): PurchaseView {
  const { grant, paidAtSeconds, contradictions, unconfirmed, voided } = purchase;
  const { version: _, ...data } = purchaseData(purchase, grant, 0);
  const paidAt = paidAtSeconds === undefined ? null : new Date(paidAtSeconds * 1000).toISOString();
  return { ...data, paidAt, waitingFor: waitingFor(purchase) ?? null, contradictions, unconfirmed, voided };
}

export async function readPurchase(
  { table, settings }: Pick<Worker, "table" | "settings">,
  id: string,
): Promise<PurchaseView | undefined> {
  const purchase = await consult(table, (books) => findPurchase({ rules: settings, books }, id));
  return purchase && purchaseView(purchase);
}

async function getPurchase(api: Api, { id, query }: Call): Promise<HttpResponse> {
  const purchase = await readPurchase(api, id);
  if (purchase) return json(200, purchase);
  const message = "No order, Session, payment or invoice with this id is known yet.";
  const mayBeGuess = id.includes("/") && !query.has("id");
  const advice = " A purchase has no routes below it. Send an id that has slashes as /v1/purchases/-?id=...";
  throw new HttpError(404, "not_found", mayBeGuess ? message + advice : message);
}

export const PURCHASE_ROUTES: readonly Route[] = [{ method: "GET", path: "/v1/purchases/{id}", handle: getPurchase }];
