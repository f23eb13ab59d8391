import * as v from "valibot";
import { fields, instantMs, name, optional } from "../config/checks.js";
import { invalid } from "../config/request-error.js";
import { giveEntitlement, takeEntitlementBack } from "../ledger/gifts.js";
import { operator } from "./posting.js";
import { isoOrNull, type Route, route } from "./route.js";

export const GIFT_ROUTES: readonly Route[] = [
  route("PUT", "/v1/accounts/-/entitlements/{name}", {
    name: "giveEntitlement",
    summary: "Give an entitlement by hand",
    params: { name },
    body: v.optional(fields({ until: optional(instantMs), by: operator }), {}),
    answer: "GiftView",
    async handle(api, { params: { id: account, name }, body: { until, by } }) {
      const result = await giveEntitlement(api.table, account, { name, until, by }, api.now());
      if (result.outcome === "invalid") throw invalid(result.problem);
      return { account, entitlement: name, given: true, until: isoOrNull(until) };
    },
  }),

  route("DELETE", "/v1/accounts/-/entitlements/{name}", {
    name: "takeEntitlementBack",
    summary: "Take back an entitlement that was given by hand",
    params: { name },
    answer: "GiftView",
    async handle(api, { params: { id: account, name } }) {
      await takeEntitlementBack(api.table, account, name, api.now());
      return { account, entitlement: name, given: false, until: null };
    },
  }),
];
