import * as v from "valibot";
import { fields, instantMs, name } from "../config/checks.js";
import { type GiftResult, giveEntitlement, takeEntitlementBack } from "../ledger/gifts.js";
import { type HttpResponse, invalid, json } from "./http.js";
import { iso, operator } from "./posting.js";
import { type Api, type Call, checked, jsonBody, type Route } from "./route.js";
import type { GiftView } from "./views.js";

export const giftBody = fields({ until: v.nullish(instantMs), by: operator });

function entitlementIn(call: Call): string {
  return checked(name, call.name, "the entitlement");
}

function answer({ telemetry, now }: Api, result: GiftResult, view: GiftView): HttpResponse {
  if (result.outcome === "invalid") throw invalid(result.problem);
  const repeat = result.outcome === "unchanged";
  telemetry.log("info", "ledger", { kind: "entitlement", ...view, outcome: "posted", repeat, createdAt: iso(now()) });
  return json(200, view);
}

async function give(api: Api, call: Call): Promise<HttpResponse> {
  const [account, entitlement] = [call.id, entitlementIn(call)];
  const { until = null, by } = jsonBody(call, giftBody, {});
  const result = await giveEntitlement(
    api.table,
    account,
    { name: entitlement, until: until ?? undefined, by },
    api.now(),
  );
  return answer(api, result, { account, entitlement, given: true, until: until === null ? null : iso(until) });
}

async function takeBack(api: Api, call: Call): Promise<HttpResponse> {
  const [account, entitlement] = [call.id, entitlementIn(call)];
  const result = await takeEntitlementBack(api.table, account, entitlement, api.now());
  return answer(api, result, { account, entitlement, given: false, until: null });
}

export const GIFT_ROUTES: readonly Route[] = [
  { method: "PUT", path: "/v1/accounts/{id}/entitlements/{name}", handle: give },
  { method: "DELETE", path: "/v1/accounts/{id}/entitlements/{name}", handle: takeBack },
];
