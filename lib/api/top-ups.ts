import { currency, fields, name, optional, wholeNumber } from "../config/checks.js";
import { MAX_AMOUNT } from "../config/limits.js";
import { readStoredAccount, type StoredAccount } from "../ledger/account-item.js";
import { usedIn } from "../ledger/top-ups.js";
import { startTopUps, stopTopUps } from "../selling/top-up-settings.js";
import { monthOf } from "../selling/top-up-start.js";
import { withStripe } from "../selling/with-stripe.js";
import type { TopUpView } from "./answers.js";
import { OF_STRIPE } from "./checkouts.js";
import { type Api, type Route, route } from "./route.js";

const MAX_MONTHLY_LIMIT = 1000;

function topUpView(api: Api, { id, topUp }: Pick<StoredAccount, "id" | "topUp">): TopUpView {
  const { state = "off", pausedFor = null, flights = [] } = topUp ?? {};
  const terms = state === "off" ? undefined : topUp;
  const { sku = null, unit = null, currency = null, below = null, monthlyLimit = null } = terms ?? {};
  const progress = { usedThisMonth: topUp ? usedIn(topUp, monthOf(api)) : 0, inFlight: flights.length > 0 };
  return { account: id, state, pausedFor, sku, unit, currency, below, monthlyLimit, ...progress };
}

export const TOP_UP_ROUTES: readonly Route[] = [
  route("PUT", "/v1/accounts/-/top-up", {
    name: "setTopUp",
    summary: "Turn automatic top-ups on, change them, or renew them after a decline",
    body: fields({
      sku: name,
      below: wholeNumber(0, MAX_AMOUNT),
      monthlyLimit: wholeNumber(1, MAX_MONTHLY_LIMIT),
      unit: optional(name),
      currency: optional(currency),
    }),
    answer: "TopUpView",
    errors: ["unknown_sku", "no_saved_card", ...OF_STRIPE],
    handle: async (api, { params, body }) =>
      topUpView(api, await withStripe(api, (stripe) => startTopUps(api, stripe, params.id, body))),
  }),

  route("GET", "/v1/accounts/-/top-up", {
    name: "getTopUp",
    summary: "Read the account's automatic top-ups",
    answer: "TopUpView",
    handle: async (api, { params }) => topUpView(api, await readStoredAccount(api.table, params.id)),
  }),

  route("DELETE", "/v1/accounts/-/top-up", {
    name: "stopTopUp",
    summary: "Turn automatic top-ups off",
    answer: "TopUpView",
    handle: async (api, { params }) => topUpView(api, await stopTopUps(api, params.id)),
  }),
];
