import type { Books } from "../books.js";
import { same } from "../merge.js";
import type { BalanceRecord, BalanceRow, Verdict } from "./records.js";
import { stepsOf, Walk } from "./walk.js";

// A balance's record holds its latest rows, and how things stood before them. Older rows are in pages that never change,
// and only news of that time reads them. So an ordinary event costs the same however long the history is.

const MAX_ROWS_LISTED = 24;
const ROWS_PER_PAGE = 12;
/** Without the rows before these, the first invoice's balance counts as a gift. */
const MAX_PAGES_READ = 100;

const byId = (rows: readonly BalanceRow[]): Map<string, BalanceRow> => new Map(rows.map((row) => [row.id, row]));
const lastSeconds = (rows: readonly BalanceRow[]): number => stepsOf(rows).at(-1)?.atSeconds ?? 0;

function pagedRows(books: Books, key: string, pages: number): BalanceRow[] {
  const count = Math.min(pages, MAX_PAGES_READ);
  const numbers = Array.from({ length: count }, (_, position) => pages - count + position + 1);
  return numbers.flatMap((page) => books.peek("balances", `${key}/${page}`)?.rows ?? []);
}

/** Puts `row` in place of any that its invoice had. Those of `others` go in only if theirs had none. Returns whose verdicts change. */
export function enter(
  books: Books,
  { customer, currency }: Pick<BalanceRecord, "customer" | "currency">,
  row: BalanceRow,
  others: readonly BalanceRow[],
): { verdicts: ReadonlyMap<string, Verdict>; changedIds: string[] } {
  const key = `${customer}/${currency}`;
  const record = books.get("balance", key) ?? { customer, currency, rows: [] };
  let { pages = 0, opening } = record;
  // A loss that is passed on may reach any invoice that the balance has paid.
  const isRecent = ({ atSeconds, dropped }: BalanceRow): boolean => atSeconds > (opening?.atSeconds ?? 0) && !dropped;
  const from = [...record.rows, row, ...others].every(isRecent) ? opening : undefined;
  const known = byId([...(from ? [] : pagedRows(books, key, pages)), ...record.rows]);
  const news = [...others.filter(({ id }) => !known.has(id)), row].filter((each) => !same(known.get(each.id), each));
  const all = [...byId([...known.values(), ...news]).values()];
  const [was, is] = [new Walk([...known.values()], from), new Walk(all, from)];

  const rows = [...byId([...record.rows, ...news]).values()].sort((a, b) => lastSeconds([a]) - lastSeconds([b]));
  while (rows.length > MAX_ROWS_LISTED) {
    const leaving = rows.splice(0, ROWS_PER_PAGE);
    books.put("balances", `${key}/${++pages}`, { rows: leaving });
    const atSeconds = Math.max(opening?.atSeconds ?? 0, lastSeconds(leaving));
    opening = { ...new Walk(all, from, atSeconds).funds, atSeconds };
  }
  const { unbackedMinor: amountMinor } = is.funds;
  const unbacked = amountMinor > 0 ? { atSeconds: lastSeconds(all), amountMinor } : undefined;
  books.putIfChanged("balance", key, { customer, currency, rows, pages: pages || undefined, opening, unbacked });
  const changed = all.filter(({ id }) => !same(was.verdicts.get(id), is.verdicts.get(id)));
  return { verdicts: is.verdicts, changedIds: changed.map(({ id }) => id) };
}
