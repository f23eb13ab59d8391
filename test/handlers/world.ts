import { expect } from "vitest";
import { allItems } from "../../lib/testing/sandbox.js";
import { checkoutSession, paymentIntent, stripeEvent } from "../../lib/testing/stripe-events.js";
import { useWorlds } from "../world.js";

export const ACCOUNT = "user_1";

export function sale(fields = {}) {
  const intent = paymentIntent();
  const session = checkoutSession({
    payment_intent: intent.id,
    client_reference_id: ACCOUNT,
    metadata: { sku: "pack-100" },
    ...fields,
  });
  return { intent, session, event: stripeEvent("checkout.session.completed", session) };
}

export const welcome = ({ data }) => ({
  type: "credit",
  key: `welcome:${data.account}`,
  unit: "points",
  amount: 20,
  tiedToPurchase: true,
});
const receipt = ({ data }) => ({ type: "job", key: `receipt:${data.purchaseId}`, job: "receipt", data: data.account });
export const order = ({ data }) => ({
  type: "put",
  key: `order:${data.purchaseId}`,
  table: "orders",
  item: { id: data.purchaseId },
});
export const all = (change) => [welcome(change), receipt(change), order(change)];

/** Worlds with these handlers, the job `receipt` and the table `orders`. */
export function useHandlerWorlds() {
  const newWorld = useWorlds();
  return (handlers, more) =>
    newWorld({ config: { handlers, jobs: { receipt() {} }, tables: { orders: { partitionKey: "id" } }, ...more } });
}

export const points = async (world, account = ACCOUNT) => (await world.account(account)).balances.points;
export const amounts = async (world) =>
  (await world.entries(ACCOUNT)).map(({ amount, reason }) => `${amount} ${reason}`);
export const orders = (world) => allItems({ ...world.table, name: world.app.tableNames.get("orders") });

export async function expectNothingCommitted(world) {
  for (const prefix of ["payment#", "key#", "entries#", "account#", "outbox#"])
    expect(await world.items(prefix)).toEqual([]);
  expect(await orders(world)).toEqual([]);
}
