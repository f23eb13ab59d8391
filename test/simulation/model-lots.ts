// The model's arithmetic: what a sale or an invoice grants, as lots of `{ amount, usableAt, expiresAt }` in seconds.
// It knows only the simulated shop: one unit, UTC, `expires: { periods: 1 }`, and no cycle that starts after the 28th.

const DAY = 86_400;
/** Every month and year is a whole number of these parts long, so shares of them add up exactly. */
const PARTS = BigInt(DAY) * 28n * 29n * 30n * 31n * 365n * 366n;

function monthsBefore(seconds, months) {
  const date = new Date(seconds * 1000);
  return date.setUTCMonth(date.getUTCMonth() - months) / 1000;
}

export function lotsOfSale(items, catalog, paidAt) {
  return items.map(({ sku, quantity }) => {
    const { credits, expires } = catalog[sku];
    const expiresAt = expires && Math.ceil(paidAt / DAY + expires.days) * DAY;
    return { amount: (credits?.points ?? 0) * quantity, expiresAt };
  });
}

/** A whole period is only a proration that spans all of it, so every line is treated alike. */
export function lotsOfInvoice({ lines, created }, productOf, prices) {
  const byEnd = new Map();
  for (const { pricing, period, quantity, amount } of lines.data) {
    const { price } = pricing.price_details;
    const { credits, every, expires } = productOf(price);
    const { interval, interval_count } = prices.find(({ id }) => id === price).recurring;
    const months = every ? 1 : interval_count * (interval === "year" ? 12 : 1);
    for (let end = period.end; amount !== 0 && end > period.start; end = monthsBefore(end, months)) {
      const start = monthsBefore(end, months);
      const share = (PARTS * BigInt(end - Math.max(start, period.start))) / BigInt(end - start);
      const expiresAt = expires ? end : undefined;
      const lot = byEnd.get(expiresAt) ?? {
        parts: 0n,
        expiresAt,
        usableAt: every && start > created ? start : undefined,
      };
      lot.parts += BigInt(credits.points * quantity * Math.sign(amount)) * share;
      byEnd.set(expiresAt, lot);
    }
  }
  const lots = [...byEnd.values()].sort(
    (a, b) => (a.usableAt ?? 0) - (b.usableAt ?? 0) || (a.expiresAt ?? 0) - (b.expiresAt ?? 0),
  );
  const running = lots.find(({ expiresAt }) => expiresAt > created);
  for (const late of running ? lots.filter(({ expiresAt, parts }) => expiresAt <= created && parts > 0n) : []) {
    running.parts += late.parts;
    late.parts = 0n;
  }
  const floor = (parts) => Number((parts - (((parts % PARTS) + PARTS) % PARTS)) / PARTS);
  return lots.map(({ parts, ...dates }) => ({ ...dates, amount: floor(parts) }));
}

export function takenBack(granted, { price, lost }) {
  return lost === 0 ? 0 : Math.floor((granted * lost) / price);
}

/** The last months go first. */
export function afterLoss(lots, loss) {
  let left = takenBack(
    lots.reduce((total, { amount }) => total + amount, 0),
    loss,
  );
  return lots.toReversed().map((lot, position) => {
    const taken = position === lots.length - 1 ? left : Math.max(0, Math.min(left, lot.amount));
    left -= taken;
    return { ...lot, amount: lot.amount - taken };
  });
}
