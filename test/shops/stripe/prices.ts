// What the shop charges. Every price asks the same for each credit of the catalog in ../catalog.ts.

export const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];

const monthly = (name, yen) => ({ id: `price_${name}`, name, product: `prod_${name}`, yen, months: 1 });
const yearly = (name, yen) => ({ ...monthly(name, yen), months: 12 });
const once = (name, yen) => ({ ...monthly(name, yen), months: 0 });

export const PRICES = {
  pro: monthly("pro", 3000),
  team: monthly("team", 12_000),
  max: monthly("max", 30_000),
  pro_year: yearly("pro_year", 36_000),
  team_year: yearly("team_year", 144_000),
  pro_quarter: { ...monthly("pro_quarter", 9000), months: 3 },
  pack: once("pack", 600),
  bundle: once("bundle", 1998),
  ebook: once("ebook", 999),
  bulk: once("bulk", 6000),
  usage: { ...monthly("usage", 2), product: "prod_pro", isMetered: true },
};

/** A month that lacks the anchor's day uses its last. */
function monthsAfter(anchor, months) {
  const date = new Date(anchor * 1000);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth() + months];
  const lastDay = new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
  return Date.UTC(year, month, Math.min(date.getUTCDate(), lastDay)) / 1000 + (anchor % DAY);
}

/** The whole interval of a price, counted from the anchor, that holds `at`. */
export function cycleAt(anchor, { months }, at) {
  let count = 0;
  while (monthsAfter(anchor, (count + 1) * months) <= at) count++;
  return { start: monthsAfter(anchor, count * months), end: monthsAfter(anchor, (count + 1) * months) };
}
