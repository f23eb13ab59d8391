// What should be true of each purchase once everything has settled, worked out from Stripe's objects as they finally
// stand. It knows nothing of events, queues or order, and uses none of the product. It leaves the credits and the access
// that a subscription gives to a calm run.

const CHARGEBACK = ["needs_response", "under_review", "lost"];

export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const amountOf = (objects) => sum(objects.map(({ amount }) => amount));
const iso = (seconds) => (seconds ? new Date(seconds * 1000).toISOString() : null);

/**
 * `truth` is `{ objects, lineItems, links, paidAt }`. `shop` is the `catalog`, the `accounts`, `byCustomer` and
 * `grantsFrom`, with the operator's `rulings`, oldest first.
 */
export function predict(truth, shop) {
  const all = (kind) => truth.objects.filter(({ object }) => object === kind);
  const skuOf = ({ id, product }) =>
    Object.entries(shop.catalog).find(([, each]) => each.prices?.includes(id) || each.products?.includes(product))?.[0];
  const isVoided = (ids) => shop.rulings.findLast(({ id }) => ids.includes(id))?.voided ?? false;
  const world = { ...truth, ...shop, all, skuOf, isVoided };
  const purchases = [...oneOffs(world), ...invoices(world)].map((each) => withStanding(world, withLosses(world, each)));
  const accounts = Object.fromEntries(shop.accounts.map((id) => [id, accountOf(world, purchases, id)]));
  return { accounts, purchases, visits: all("checkout.session").filter(({ status }) => status === "complete").length };
}

function ownerOf({ links, byCustomer }, session, other) {
  const customer = session?.customer ?? other?.customer;
  const named = session?.metadata.account_id ?? other?.metadata.account_id ?? session?.client_reference_id;
  return byCustomer ? customer : (named ?? links[customer]);
}

function itemsOf({ lineItems, skuOf }, session, intent) {
  const named = [session?.metadata, intent?.metadata].find((metadata) => metadata?.sku);
  if (named) return [{ sku: named.sku, quantity: Number(named.quantity ?? 1) }];
  return lineItems[session.id].map(({ price, quantity }) => ({ sku: skuOf(price), quantity }));
}

function outcomeOf(session, intent) {
  if (session?.status === "expired") return "expired";
  if (!intent || intent.status === "succeeded") return "paid";
  return intent.status === "processing" ? "pending" : "failed";
}

function oneOffs(world) {
  const { all } = world;
  const sessions = all("checkout.session").filter(({ mode }) => mode === "payment");
  const ofInvoices = all("invoice_payment").map(({ payment }) => payment.payment_intent);
  const intents = all("payment_intent").filter(({ id }) => !ofInvoices.includes(id));
  const sales = [
    ...intents.map((intent) => [sessions.find(({ payment_intent }) => payment_intent === intent.id), intent]),
    ...sessions.filter(({ payment_intent }) => !payment_intent).map((session) => [session]),
  ];
  const purchases = new Map();
  for (const [session, intent] of sales) {
    const id = session?.metadata.order_id ?? intent?.metadata.order_id ?? intent?.id ?? session.id;
    const earlier = purchases.get(id);
    // A PaymentIntent that names a product is a sale in itself until its Session is heard of.
    const standsAlone = intent?.metadata.sku !== undefined;
    const ids = [...(earlier?.ids ?? []), intent?.id ?? session.id];
    const payments = [...(earlier?.payments ?? []), ...(intent?.status === "succeeded" ? [intent] : [])];
    purchases.set(id, {
      id,
      ids,
      payments,
      isSale: true,
      account: ownerOf(world, session, intent),
      // A handler gives to the account that was known when it ran, which a better witness may overrule.
      alsoNamed: world.byCustomer ? [] : [intent?.metadata.account_id, session?.client_reference_id].filter(Boolean),
      isByLink: ownerOf({ ...world, links: {} }, session, intent) === undefined,
      items: itemsOf(world, session, intent),
      // An order is paid by its first payment, though a second may still be on its way.
      outcome: payments.length > 0 ? "paid" : outcomeOf(session, intent),
      paidAt: world.paidAt[ids[0]],
      lastPaidAt: world.paidAt[ids.at(-1)],
      price: payments.length > 0 ? Math.min(...payments.map(({ amount }) => amount)) : 0,
      mayBeToldTwice: earlier !== undefined && standsAlone && intent.metadata.order_id === undefined,
    });
  }
  return [...purchases.values()];
}

function subscriberOf(world, id, links = world.links) {
  const session = world.all("checkout.session").find(({ subscription }) => subscription === id);
  const subscription = world.all("subscription").find((each) => each.id === id);
  return ownerOf({ ...world, links }, session, subscription);
}

const creditedBy = ({ parent }) => parent.subscription_item_details.proration_details.credited_items?.invoice;

/** Under a coupon of 100% a change bills nothing, but it moves credits if it hands back time that a sale bought. */
function isSale(world, { id, lines }, counts = () => true) {
  const earlier = world.all("invoice").filter((each) => each.id !== id && each.status === "paid" && counts(each));
  const handedBack = earlier.filter((each) => lines.data.some((line) => creditedBy(line) === each.id));
  return lines.data.some(({ amount }) => amount !== 0) || handedBack.some((each) => isSale(world, each, counts));
}

function invoices(world) {
  const { all } = world;
  // An invoice that is open is no purchase yet, and to void a later one than the first is the seller's favour.
  const isPurchase = ({ status, billing_reason }) =>
    status === "paid" || (status === "void" && billing_reason === "subscription_create");
  const boughtTime = (id) => {
    const { status, amount_paid, lines } = all("invoice").find((each) => each.id === id) ?? {};
    if (status !== "paid" || world.isVoided([id])) return false;
    return amount_paid > 0 || lines.data.map(creditedBy).every((other) => !other || other === id || boughtTime(other));
  };
  return all("invoice")
    .filter(isPurchase)
    .map((invoice) => {
      const { id, parent, status, total, amount_paid, status_transitions } = invoice;
      const { subscription } = parent.subscription_details;
      const paidBy = all("invoice_payment").flatMap((link) => (link.invoice === id ? link.payment.payment_intent : []));
      return {
        id,
        ids: [id],
        invoice,
        subscription,
        alsoNamed: [],
        account: subscriberOf(world, subscription),
        isByLink: subscriberOf(world, subscription, {}) === undefined,
        isSale: isSale(world, invoice),
        // It hands back only time that is void or was never paid for, so it may never have moved anything.
        restsOnUnpaid: !isSale(world, invoice, (each) => boughtTime(each.id)),
        outcome: status === "paid" ? "paid" : "failed",
        paidAt: status_transitions.paid_at,
        price: Math.max(total, amount_paid),
        payments: all("payment_intent").filter((intent) => paidBy.includes(intent.id)),
      };
    });
}

function withLosses({ all }, purchase) {
  const { id, payments, outcome, price, invoice } = purchase;
  const [refunded, withdrawn, chargedBack] = [[], [], []];
  for (const payment of payments) {
    const against = (kind) => all(kind).filter(({ payment_intent }) => payment_intent === payment.id);
    refunded.push(amountOf(against("refund").filter(({ status }) => !["failed", "canceled"].includes(status))));
    const disputed = amountOf(against("dispute").filter(({ status }) => CHARGEBACK.includes(status)));
    withdrawn.push(disputed);
    const left = payment.amount - refunded.at(-1);
    chargedBack.push(Math.abs(disputed - left) <= left / 10 ? left : disputed);
  }
  const notes = all("credit_note").filter(
    (note) => note.invoice === id && note.status !== "void" && outcome === "paid",
  );
  const credited = amountOf(notes) - sum(notes.flatMap(({ refunds }) => refunds.map((each) => each.amount_refunded)));
  const surplus = invoice ? 0 : amountOf(payments) - price;
  const lost = Math.max(0, Math.min(price, sum(refunded) + sum(chargedBack) + credited - surplus));
  const reversed = sum(chargedBack) > 0 ? "disputed" : lost === price ? "refunded" : "partially_refunded";
  // A purchase that is owed nothing does not wait for its customer to be linked.
  const mayGoUntold = purchase.restsOnUnpaid || (purchase.isByLink && lost > 0 && lost === price);
  const cash = amountOf(payments) - sum(refunded) - sum(withdrawn);
  return { ...purchase, lost, cash, mayGoUntold, status: lost > 0 ? reversed : outcome };
}

function withStanding(world, purchase) {
  const { ids, payments, subscription, paidAt, outcome, isSale } = purchase;
  // A void subscription takes all its invoices with it, later ones too.
  const voidSubscription = subscription && world.isVoided([subscription]) ? [subscription] : [];
  const voided = world.isVoided([...ids, ...voidSubscription, ...payments.map((payment) => payment.id)]);
  return { ...purchase, voided, isOwed: outcome === "paid" && isSale && paidAt >= world.grantsFrom };
}

export function keptOf(granted, { price, lost }) {
  return lost === 0 ? granted : granted - Math.floor((granted * lost) / price);
}

/** The points that a one-off sale leaves its buyer with. */
export function pointsOfSale(sale, catalog) {
  const granted = sum(sale.items.map(({ sku, quantity }) => (catalog[sku].credits?.points ?? 0) * quantity));
  return sale.isOwed && !sale.voided ? keptOf(granted, sale) : 0;
}

function isInGoodStanding({ isVoided, all }, purchases, { id, status, customer }) {
  const own = purchases.filter(({ subscription }) => subscription === id);
  const isPaid = own.some(({ outcome }) => outcome === "paid") && own.every((each) => each.status !== "disputed");
  // Stripe credits time whose invoice failed or was voided here, and pays the customer's next invoice from that credit.
  const ofCustomer = all("invoice").filter((each) => each.customer === customer);
  const billed = ofCustomer.filter(({ parent }) => parent.subscription_details.subscription === id);
  const isUnpaid = (invoice) =>
    invoice.status !== "paid" || purchases.some((each) => each.invoice === invoice && each.voided);
  // A renewal that is still a draft is not among them.
  const paid = ofCustomer.filter((each) => !isUnpaid(each)).map((invoice) => invoice.id);
  const handsBackUnpaid = (line) =>
    line.amount < 0 && (creditedBy(line) ? !paid.includes(creditedBy(line)) : ofCustomer.some(isUnpaid));
  const isOnUnpaidCredit =
    ofCustomer.some(({ lines }) => lines.data.some(handsBackUnpaid)) && billed.at(-1)?.amount_paid === 0;
  return ["trialing", "active"].includes(status) && isPaid && !isOnUnpaidCredit && !isVoided([id]);
}

function shown({ skuOf }, { id, status, customer, items, cancel_at, trial_end }) {
  return {
    id,
    status,
    customer,
    items: items.data.map(({ price, quantity }) => ({
      sku: skuOf(price) ?? null,
      price: price.id,
      quantity: quantity ?? 1,
    })),
    periodEnd: iso(items.data[0].current_period_end),
    cancelAt: iso(cancel_at),
    trialEnd: iso(trial_end),
    paused: status === "paused",
  };
}

function accountOf(world, purchases, id) {
  const paid = purchases.filter(({ account, outcome, voided }) => account === id && outcome === "paid" && !voided);
  const subscriptions = world.all("subscription").filter((each) => subscriberOf(world, each.id) === id);
  const running = subscriptions.filter((each) => isInGoodStanding(world, purchases, each));
  const owned = paid.filter(({ invoice, price, lost }) => !invoice && (price === 0 || lost < price));
  const entitlementsOf = (skus) => skus.flatMap((sku) => world.catalog[sku]?.entitlements ?? []);
  const skusOf = (items) =>
    items.map(({ price, pricing }) =>
      world.skuOf(price ?? { ...pricing.price_details, id: pricing.price_details.price }),
    );
  const troubled = subscriptions.filter((each) => !running.includes(each) && !world.isVoided([each.id]));
  const billedTo = ({ id }) =>
    purchases.filter(({ subscription, outcome }) => subscription === id && outcome === "paid");
  // Its first payment is still on the way.
  const isAwaited = ({ id, status }) =>
    status === "active" && !purchases.some(({ subscription }) => subscription === id);
  return {
    entitlements: entitlementsOf([
      ...running.flatMap(({ items }) => skusOf(items.data)),
      ...owned.flatMap(({ items }) => items.map(({ sku }) => sku)),
    ]),
    // What a subscription that is late or disputed gives depends on rules, but it is one of the plans that it has had.
    mayAlsoHave: entitlementsOf(
      troubled.flatMap((each) => {
        const runs =
          ["trialing", "active", "past_due"].includes(each.status) && (billedTo(each).length > 0 || isAwaited(each));
        const keepsPaid = runs || each.status === "unpaid" || each.cancellation_details.reason === "payment_failed";
        const lines = keepsPaid ? billedTo(each).flatMap(({ invoice }) => invoice.lines.data) : [];
        return skusOf([...(runs ? each.items.data : []), ...lines]);
      }),
    ),
    subscriptions: subscriptions.map((each) => ({
      shown: shown(world, each),
      // Like a purchase, one that may give nothing does not wait for a link.
      mayGoUnlisted: !running.includes(each) && subscriberOf(world, each.id, {}) === undefined,
    })),
  };
}
