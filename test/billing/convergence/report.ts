// From a mix that fails to something that a person can read.

/** The same mix, less every step that `stillFails` can do without. */
export async function smallest(mix, stillFails) {
  let best = mix;
  for (const step of new Set([...mix.past, ...mix.orders[0]])) {
    const without = (steps) => steps.filter((each) => each !== step);
    const less = { ...best, past: without(best.past), orders: best.orders.map(without) };
    if (await stillFails(less)) best = less;
  }
  return best === mix ? mix : smallest(best, stillFails);
}

function described(step) {
  if (step.settings)
    return `deploy ${JSON.stringify([...step.settings.catalog.bySku.values()].map(({ credits }) => credits[0]))}`;
  if (step.related_object) return `${step.created} ${step.type} ${step.related_object.id}`;
  if (step.object !== "event") return JSON.stringify(step);
  const { id, status, customer, client_reference_id, metadata, items, lines, ...object } = step.data.object;
  const { amount, amount_refunded, payment_intent, invoice, payment, parent, trial_end } = object;
  const list = items ?? lines;
  const prices = list?.data.map(
    ({ price, pricing, amount = "" }) => `${price?.id ?? pricing.price_details.price} ${amount}`,
  );
  const money = { amount, amount_refunded, payment_intent, invoice, ...payment, ...parent?.subscription_details };
  const gist = {
    status,
    customer,
    client_reference_id,
    ...metadata,
    prices,
    cutOff: list?.has_more,
    trial_end,
    ...money,
  };
  const text = JSON.stringify(gist, (_, value) => value || undefined).replaceAll('"', "");
  return `${step.created} ${step.api_version.slice(0, 7)} ${step.type} ${id} ${text}`;
}

export function reportOf({ settings, stripeAt, past, now, orders }, differences) {
  const steps = [...new Set(orders[0])];
  const { accounts, grantsFromSeconds } = settings;
  return [
    JSON.stringify({ now, hasKey: !!stripeAt, accounts, grantsFromSeconds }),
    ...past.map((step) => `past: ${described(step)}`),
    ...steps.map((step, position) => `${position}: ${described(step)}`),
    ...orders.map((order) => `order: ${order.map((step) => steps.indexOf(step)).join(" ")}`),
    ...differences.map(({ path, values }) => `${path.join(".")}: ${values[0]} or ${values[1]}`),
  ].join("\n");
}
