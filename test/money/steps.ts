import { skuOf } from "../shops/catalog.js";
import { STRIPE_STEPS, withOne } from "../shops/steps.js";
import { reprice, voidPurchase } from "./operator.js";

// What the app and an operator do on a calm day, beside what happens at Stripe.

/** An order that was paid twice is voided whole. */
const purchases = (stripe, customer) => [
  ...stripe
    .all("sale", customer)
    .flatMap((sale) => (sale.paidAt ? { id: sale.payments[1] ? sale.id : sale.purchaseId, lines: [sale] } : [])),
  ...stripe.all("invoice", customer).filter(({ status }) => status === "paid"),
];

export const STEPS = {
  ...STRIPE_STEPS,
  async spend(world, { account }, { amount = 100, at }) {
    const body = { unit: "points", amount };
    if (await world.product.call("POST", `/v1/accounts/-/spend?id=${account}`, body, `spend-${at}`))
      world.tell(`${amount} are spent`);
  },
  /** It times out, unless it is released an hour before that. */
  async hold(world, { account }, { amount = 100, days = 7, isReleased, at }) {
    const { product, stripe, tell } = world;
    const body = { unit: "points", amount, timeoutSeconds: days * 86_400 };
    const answer = await product.call("POST", `/v1/accounts/-/holds?id=${account}`, body, `hold-${at}`);
    if (!answer) return;
    tell(`${amount} are held for ${days} days`);
    const release = () => product.call("POST", `/v1/holds/${(answer.hold ?? answer).id}/release`);
    if (isReleased) world.later(stripe.now + body.timeoutSeconds - 3600, release);
  },
  "catch up": (world) => world.catchUp(),
  sweep({ product, tell }) {
    tell("the sweeper runs");
    return product.sweep();
  },

  /** The operator acts once Stripe's events are in, since a purchase that is on its way may follow either catalog. */
  async edit(world, _customer, { sku: name = "pack", terms = {}, isQuiet }) {
    const sku = skuOf(name, world.shop);
    if (world.terms[sku]?.isGone) return;
    await world.catchUp();
    if (!isQuiet) world.tell(`the catalog now has ${sku} as ${JSON.stringify(terms)}`);
    world.terms = { ...world.terms, [sku]: terms };
    await world.deploy();
  },
  "reprice one": withOne(purchases, async (world, { id, lines }) => {
    for (const sku of new Set(lines.map(({ price }) => skuOf(price.name, world.shop))))
      await repriceLines(world, { sku, purchase: id }, lines);
  }),
  reprice(world, customer, { sku = "pack" }) {
    const lines = purchases(world.stripe, customer).flatMap((purchase) => purchase.lines);
    return repriceLines(world, { sku: skuOf(sku, world.shop) }, lines);
  },
  void: withOne(purchases, async (world, { id, lines }) => {
    await world.catchUp();
    const undo = world.voided.has(lines[0]);
    world.tell(`the operator ${undo ? "undoes the void of" : "voids"} ${id}`);
    for (const line of lines) undo ? world.voided.delete(line) : world.voided.add(line);
    await voidPurchase(world.product, id, undo);
  }),
};

async function repriceLines(world, query, lines) {
  const repriced = lines.filter(({ price }) => skuOf(price.name, world.shop) === query.sku && !price.isMetered);
  if (repriced.length === 0 || world.terms[query.sku]?.isGone) return;
  await world.catchUp();
  world.tell(`the operator reprices ${query.sku}${query.purchase ? ` on ${query.purchase}` : ""}`);
  for (const line of repriced) world.soldOn.set(line, world.terms);
  await reprice(world.product, query);
}
