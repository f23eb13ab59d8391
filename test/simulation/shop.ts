import { configOf } from "../shops/catalog.js";
import { OWNERS } from "../shops/stripe/account.js";

// The configuration under test: the shop's, with handlers, a receiver and a job.

export const BONUS = 20;
export const LOW_BALANCE = 90;
export const accountOf = ({ shop }, name) => (shop.byCustomer ? `cus_${name}` : OWNERS[name]);
export const accountsOf = (history) => [...new Set(Object.keys(OWNERS).map((name) => accountOf(history, name)))];

/** After an operator has raised what the first product grants. */
export function editedTerms({ history: { terms }, timeline: { firstSku } }) {
  return { ...terms, [firstSku]: { ...terms[firstSku], plus: 37 } };
}

const bonusesOf = (purchaseId, account) => [
  { type: "credit", key: `bonus:${purchaseId}`, unit: "stars", amount: BONUS, tiedToPurchase: true },
  { type: "credit", key: `welcome:${account}`, unit: "gifts", amount: 1 },
];

/** Schedules are short, so that a few faults reach the end of one. `fetch` is the simulation's, so the URL is never called. */
export function shopConfig({ history: { shop, warnsWhenLow, givesBonuses }, timeline }, terms, sendReceipt) {
  return {
    ...configOf(shop, terms, timeline.stripe.start),
    lowBalance: warnsWhenLow ? { points: LOW_BALANCE } : {},
    retryDelaysSeconds: [2, 30],
    outboxRetryDelaysSeconds: [5],
    notify: { app: { url: "http://127.0.0.1/hooks", types: ["purchase.paid", "purchase.reversed", "balance.low"] } },
    jobs: { receipt: sendReceipt },
    handlers: {
      "purchase.paid": ({ data: { purchaseId, account } }) => [
        ...(givesBonuses ? bonusesOf(purchaseId, account) : []),
        { type: "job", key: `receipt:${purchaseId}`, job: "receipt", data: { purchaseId } },
      ],
      // No record remembers this one, so it rests on the inbox and its key alone.
      "checkout.session.completed": ({ data }) => ({
        type: "credit",
        key: `visit:${data.object.id}`,
        account: "shop",
        unit: "visits",
        amount: 1,
      }),
    },
  };
}
