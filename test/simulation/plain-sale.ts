/** A history that is written out: one sale by card, which is this `sale`'s step, and the steps that come `later`. */
export function plainSale({ sale, later = [], ...changes } = {}) {
  const steps = [{ at: 0, does: "buy", pack: "bundle", namedBy: "both", ...sale }, ...later];
  return { seed: 1, shop: {}, givesBonuses: true, steps, ...changes };
}
