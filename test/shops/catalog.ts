// The catalog. A history's `terms` change it by sku: `times` multiplies a product's credits, `plus` adds to
// them, `expires` is as in the configuration, and `isGone` takes the product out.

export const YEN_PER_CREDIT = 6;
export const PACKS = ["pack", "bulk", "bundle", "ebook"];
export const PLANS = ["pro", "team", "max", "pro_year", "team_year", "pro_quarter"];
const CREDITS = {
  ...{ pack: 100, bulk: 1000, bundle: 333, ebook: 0 },
  ...{ pro: 500, team: 2000, max: 5000, pro_year: 6000, team_year: 24_000, pro_quarter: 1500 },
};
/** A shop with `cutOver` grants from so many seconds after its start. */
export const CUT_OVER = 30;

export const planOf = (name) => name.replace(/_.*/, "");

/** Some are shared, so that one product's end must not take what another still gives. */
export function entitlementsOf(name) {
  if (PLANS.includes(name)) return [planOf(name), "member"];
  return ["bundle", "ebook"].includes(name) ? ["ebook"] : [];
}

/** With `everyMonth`, a longer price belongs to the monthly plan's product. Otherwise it is a product of its own. */
export const skuOf = (name, { everyMonth }) => (everyMonth ? planOf(name) : name);
export const skusOf = (shop, names = [...PACKS, ...PLANS]) => [...new Set(names.map((name) => skuOf(name, shop)))];

const pointsOf = (sku, { times = 1, plus = 0 } = {}) => CREDITS[sku] * times + plus;

/** What one whole interval of a price, or one pack, gives. */
export function creditsOf(price, shop, terms) {
  const sku = skuOf(price.name, shop);
  return terms[sku]?.isGone || price.isMetered
    ? 0
    : pointsOf(sku, terms[sku]) * (sku === price.name ? 1 : price.months);
}

export function catalogOf(shop, terms) {
  const productOf = (sku) => {
    const [points, expires] = [pointsOf(sku, terms[sku]), terms[sku]?.expires];
    const names = [...PACKS, ...PLANS].filter((name) => skuOf(name, shop) === sku);
    if (sku === "pro" && shop.byPrice) names.push("usage");
    const [field, prefix] = shop.byPrice ? ["prices", "price"] : ["products", "prod"];
    return {
      [field]: names.map((name) => `${prefix}_${name}`),
      entitlements: entitlementsOf(sku),
      ...(points > 0 && { credits: { points }, ...(expires && { expires }) }),
      ...(PLANS.includes(sku) && { trialCredits: { points: 30 }, ...(shop.everyMonth && { every: "month" }) }),
    };
  };
  const skus = skusOf(shop).filter((sku) => !terms[sku]?.isGone);
  return Object.fromEntries(skus.map((sku) => [sku, productOf(sku)]));
}

/** `start` is in seconds. */
export function configOf(shop, terms, start) {
  return {
    catalog: catalogOf(shop, terms),
    indexShards: 1,
    ...(shop.timeZone && { timeZone: shop.timeZone }),
    ...(shop.byCustomer && { accounts: "customer" }),
    ...(shop.cutOver && { grantsFrom: new Date((start + CUT_OVER) * 1000).toISOString() }),
  };
}
