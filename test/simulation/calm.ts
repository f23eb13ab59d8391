import { stands } from "../../lib/billing/purchase.js";
import { requestCorrection } from "../../lib/operations/requests.js";
import { holderIn } from "../../lib/operations/scan.js";
import { voidPurchase } from "../money/operator.js";
import { Product } from "../money/product.js";
import { catalogOf, configOf } from "../shops/catalog.js";
import { apiOf } from "../shops/endpoint.js";
import { isGiven, pointsOf } from "./account-auditor.js";
import { accountsOf, editedTerms } from "./shop.js";

// The same events on a calm day: each comes once and on time, nothing fails, and nobody spends. Faults and races must not
// change what the accounts end with. Whether that is what the money bought is for ./verdict-money.ts to say.

/** These tables keep bytes as base64. */
const purchasesIn = ({ items }) =>
  [...items("payment#"), ...items("invoice#")].map(({ pk, data }) =>
    holderIn({ pk, data: data[0] === "{" ? data : Buffer.from(data, "base64") }),
  );

/** The purchases that have fixed the terms of the edited product, and whether those are the new ones. */
export function soldAroundEdit(world) {
  const { edit, table, history, timeline } = world;
  const { firstSku } = timeline;
  const { points } = catalogOf(history.shop, editedTerms(world))[firstSku].credits;
  return (edit ? purchasesIn(table) : []).flatMap(({ kind, id, record }) => {
    const terms =
      (kind === "invoice" || stands(record.grant)) && record.grant?.terms.find(({ sku }) => sku === firstSku);
    return terms ? { kind, id, isEdited: terms.credits[0]?.amount === points } : [];
  });
}

/**
 * A purchase that was on its way during a catalog edit may have got either catalog, so it gets the same one here. The
 * endings under the two are no bounds: an invoice that hands time back gives less when that time is worth more.
 */
export async function calmEnding(world) {
  const { history, timeline, rulings, scheduler, edit } = world;
  const [sold, edited] = [soldAroundEdit(world), editedTerms(world)];
  const isAllEdited = edit && !edit.wasAllGranted && sold.every(({ isEdited }) => isEdited);
  const terms = edit?.andReprice || isAllEdited ? edited : history.terms;
  const clock = { now: timeline.startMs };
  const stripeNow = timeline.replay(clock);
  const callStripe = history.shop.hasKey && ((_what, call) => call(apiOf(stripeNow(), history.shop)));
  const product = new Product(callStripe, () => clock.now);
  const deploy = (some) => product.deploy(configOf(history.shop, some, timeline.stripe.start));
  await deploy(terms);
  for (const { account, customer } of timeline.links) await product.link({ id: customer, account });
  for (const { event, atMs } of timeline.events) {
    clock.now = atMs;
    await product.deliver(event);
  }
  for (const { kind, id } of sold.filter(({ isEdited }) => isEdited && terms !== edited)) {
    await deploy(edited);
    // The command would wait for its result on the simulated clock, which stands still here.
    const repriced = [{ id: timeline.firstSku, stamp: clock.now }];
    await requestCorrection(product.app, "reprice", { kind, id, facts: { repriced } });
    await product.drain();
  }
  for (const { typed, voided } of rulings.toSorted((a, b) => a.stamp - b.stamp))
    await voidPurchase(product, typed, !voided);
  clock.now = scheduler.now;
  await product.sweep();

  const endings = {};
  for (const id of accountsOf(history)) {
    const entries = product.items("entries#").filter(({ account }) => account === id);
    const [given, expired] = [entries.filter(isGiven), entries.filter(({ kind }) => kind === "expiry")];
    endings[id] = { ...(await product.account(id)), given: pointsOf(given), expired: 0 - pointsOf(expired) };
  }
  // Invoices that count for nothing, since the time that they hand back was never paid for.
  const unpaidCredits = purchasesIn(product).flatMap(({ id, record: { time } }) =>
    time?.unbackedMinor !== undefined && !time.signs.some(Boolean) ? id : [],
  );
  return { accounts: endings, unpaidCredits };
}
