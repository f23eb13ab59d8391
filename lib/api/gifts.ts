import * as v from "valibot";
import { fields, instantMs, name, userId } from "../config/checks.js";
import { invalid } from "../config/request-error.js";
import { type GiftResult, giveEntitlement, takeEntitlementBack } from "../ledger/gifts.js";
import type { GiftView } from "./answers.js";
import { operator } from "./posting.js";
import { iso, type Route, route } from "./route.js";

function viewOf(result: GiftResult, view: GiftView): GiftView {
  if (result.outcome === "invalid") throw invalid(result.problem);
  return view;
}

export const GIFT_ROUTES: readonly Route[] = [
  route("PUT", "/v1/accounts/-/entitlements/{name}", {
    name: "giveEntitlement",
    summary: "Give an entitlement by hand",
    params: { id: userId, name },
    body: v.optional(fields({ until: v.nullish(instantMs), by: operator }), {}),
    answer: "GiftView",
    async handle(api, { params: { id: account, name }, body: { until = null, by } }) {
      const result = await giveEntitlement(api.table, account, { name, until: until ?? undefined, by }, api.now());
      const view = { account, entitlement: name, given: true, until: until === null ? null : iso(until) };
      return viewOf(result, view);
    },
  }),

  route("DELETE", "/v1/accounts/-/entitlements/{name}", {
    name: "takeEntitlementBack",
    summary: "Take back an entitlement that was given by hand",
    params: { id: userId, name },
    answer: "GiftView",
    async handle(api, { params: { id: account, name } }) {
      const result = await takeEntitlementBack(api.table, account, name, api.now());
      return viewOf(result, { account, entitlement: name, given: false, until: null });
    },
  }),
];
