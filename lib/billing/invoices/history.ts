import type { Books } from "../books.js";
import type { InvoiceFacts, SubscriptionFacts } from "../facts.js";
import { compareText, same } from "../merge.js";
import { sum } from "../money.js";
import type { History, InvoiceMark, InvoicePage, InvoiceRecord, InvoiceRow } from "../records.js";

// Finds a subscription's paid invoices by time. Its own record lists the recent ones, and pages list the rest, so an
// event costs the same however long the history is. Whatever changes one of them writes the subscription too, so that
// record's version stands for them all, and they are read with no check of their own.

/** A page is written once so many rows have ended. */
const MIN_ROWS_PAGED = 8;
const MAX_ROWS_LISTED = 200;
const MAX_UNPAID_CREDITS = 20;

/** A place in the order of Stripe's times. */
export interface Moment extends InvoiceMark {
  readonly isLoss?: true;
}

/** Within one second, time is bought before it is handed back, and money goes back last. */
export function compareMoments(a: Moment, b: Moment): number {
  const rank = ({ handsBack, isLoss }: Moment): number => (isLoss ? 2 : handsBack ? 1 : 0);
  return a.at - b.at || rank(a) - rank(b) || (a.serial ?? 0) - (b.serial ?? 0) || compareText(a.id, b.id);
}

/** Its own, and any other whose prorations it bills. */
export function subscriptionsOf({ subscriptionId, lines = [] }: InvoiceFacts): string[] {
  if (subscriptionId === undefined) return [];
  return [...new Set([subscriptionId, ...lines.flatMap((line) => line.subscriptionId ?? [])])];
}

export function rowOf(id: string, { facts, time }: InvoiceRecord): InvoiceRow {
  const { createdSeconds: at = 0, lines = [], totalMinor = 0 } = facts;
  const periods = lines.flatMap(({ period }) => period ?? []);
  const handsBack = lines.some(({ proration, period, sign }) => proration && period && sign !== 1) || undefined;
  return {
    id,
    at,
    start: Math.min(at, ...periods.map(({ start }) => start)),
    end: Math.max(at, ...periods.map(({ end }) => end)),
    handsBack,
    serial: handsBack && facts.serial,
    grantsFree: lines.some((line, position) => line.free && !line.proration && time?.signs[position]) || undefined,
    isCredit: totalMinor < 0 || undefined,
    lostAt: time?.lostAt,
    reaches: time?.reaches,
  };
}

export function rowsOf(books: Books, ids: readonly string[]): InvoiceRow[] {
  return [...new Set(ids)].map((id) => rowOf(id, books.peek("invoice", id) ?? { facts: {} }));
}

const lastOf = ({ end, lostAt = end }: InvoiceRow): number => Math.max(end, lostAt);

/** When it last went by what other invoices gave, if it ever did. */
const takesAt = (row: InvoiceRow): number => row.lostAt ?? (row.handsBack || row.grantsFree ? row.at : -Infinity);

/** Whether no payment can predate the records, although they hold no paid first invoice. */
export function isKnownFromStart({ firstInvoiceVoid, billedFromStart }: SubscriptionFacts = {}): boolean {
  return firstInvoiceVoid ?? billedFromStart ?? false;
}

export function historyOf(books: Books, subscriptionId: string): History {
  return books.get("subscription", subscriptionId)?.history ?? { rows: [] };
}

/** Those that were made, ran or lost money at or after this time, earliest first. It reads none of them. */
export function invoicesSince(books: Books, subscriptionId: string, seconds: number): InvoiceRow[] {
  const rows = new Map<string, InvoiceRow>();
  let page: InvoicePage | undefined = historyOf(books, subscriptionId);
  while (page) {
    for (const row of page.rows) if (!rows.has(row.id)) rows.set(row.id, row);
    const older: InvoicePage["older"] = page.older;
    page = older && older.last >= seconds ? books.peek("invoices", `${subscriptionId}/${older.page}`) : undefined;
  }
  return [...rows.values()].filter((row) => lastOf(row) >= seconds).sort(compareMoments);
}

/** The invoices that may have taken from the grants of these, since this time. */
export function takersOf(
  books: Books,
  subscriptionId: string,
  givers: readonly InvoiceRow[],
  seconds = Math.min(...givers.map(({ at }) => at)),
): InvoiceRow[] {
  const meets = (row: InvoiceRow): boolean => givers.some(({ start, end }) => start < row.end && row.start < end);
  return invoicesSince(books, subscriptionId, seconds).filter(
    (row) => takesAt(row) >= seconds && (row.reaches || meets(row) || givers.some(({ id }) => id === row.id)),
  );
}

/** The history with this invoice in it. */
export function withInvoice(history: History, subscriptionId: string, id: string, record: InvoiceRecord): History {
  const { facts, time } = record;
  const row = { ...rowOf(id, record), isGuest: facts.subscriptionId !== subscriptionId || undefined };
  const lines = (facts.lines ?? []).flatMap(({ period, ...line }, position) =>
    period && (line.subscriptionId ?? facts.subscriptionId) === subscriptionId
      ? { ...line, ...period, buys: time?.signs[position] === 1 }
      : [],
  );
  // A line that is billed in arrears does not say that its time was paid for when it began.
  const ordinary = lines.filter(({ proration, buys, end }) => !proration && (buys || end > row.at));
  const ends = lines.flatMap(({ buys, end }) => (buys ? end : []));
  const starts = [history.firstStart ?? [], ordinary.map(({ start }) => start)].flat();
  const latest = <Mark extends Moment>(known: Mark | undefined, mark: Mark, counts: boolean): Mark | undefined =>
    counts && (!known || compareMoments(known, mark) <= 0) ? mark : known;
  const mark = { id, at: row.at, handsBack: row.handsBack, serial: row.serial };
  const isOrdinary =
    facts.subscriptionId === subscriptionId && !!facts.lines?.some((line) => line.recurring && !line.proration);
  const isUnpaidCredit = time?.unbackedMinor !== undefined && !time.signs.some(Boolean);
  const unpaidCredits = [history.unpaidCredits?.filter((each) => each !== id) ?? [], isUnpaidCredit ? id : []].flat();
  return {
    ...history,
    unpaidCredits: unpaidCredits.length > 0 ? unpaidCredits.slice(-MAX_UNPAID_CREDITS).sort() : undefined,
    rows: [...history.rows.filter((each) => each.id !== id), row].sort(compareMoments),
    firstStart: starts.length > 0 ? Math.min(...starts) : undefined,
    lastOrdinary: latest(history.lastOrdinary, mark, isOrdinary),
    lastCharged: latest(history.lastCharged, mark, isOrdinary && (facts.amountPaidMinor ?? 0) > 0),
    lastBought: latest(history.lastBought, { ...mark, end: Math.max(...ends) }, ends.length > 0),
  };
}

function paged(books: Books, subscriptionId: string, history: History): History {
  const { rows, older } = history;
  const newest = rows.at(-1)?.at ?? 0;
  const leaving =
    rows.length > MAX_ROWS_LISTED ? rows.slice(0, -MAX_ROWS_LISTED / 2) : rows.filter((row) => lastOf(row) < newest);
  if (leaving.length < MIN_ROWS_PAGED) return history;
  const page = (older?.page ?? 0) + 1;
  books.put("invoices", `${subscriptionId}/${page}`, { rows: leaving, older });
  const last = Math.max(older?.last ?? 0, ...leaving.map(lastOf));
  return { ...history, rows: rows.filter((row) => !leaving.includes(row)), older: { page, last } };
}

/** The latest invoice that bought time may turn out to have been paid with nothing. Then an earlier one is the latest. */
function lastBoughtBy(books: Books, subscriptionId: string, id: string, record: InvoiceRecord): History["lastBought"] {
  const markOf = (invoiceId: string, invoice: InvoiceRecord): History["lastBought"] =>
    withInvoice({ rows: [] }, subscriptionId, invoiceId, invoice).lastBought;
  let mark = markOf(id, record);
  for (const row of mark ? [] : invoicesSince(books, subscriptionId, -Infinity).toReversed()) {
    const invoice = books.peek("invoice", row.id);
    mark = invoice && markOf(row.id, invoice);
    // One that is not loaded yet ends this pass, so that no more are read than it takes.
    if (mark || !invoice) break;
  }
  return mark;
}

/** From when on other invoices may find it changed. A loss leaves alone all that came before it. */
function changedSince(before: InvoiceRecord, after: InvoiceRecord, madeAt: number): number {
  const beforeLosses = ({ time, grant }: InvoiceRecord): unknown => [
    [time?.signs, time?.unbackedMinor, grant?.account, grant?.terms],
    grant?.credits.flatMap(({ takenBack, lost = [], ...credit }) => {
      const undated = takenBack - sum(lost.map(([, amount]) => amount));
      return credit.of && credit.granted === 0 && undated === 0 ? [] : { ...credit, undated };
    }),
  ];
  if (!same(beforeLosses(before), beforeLosses(after))) return madeAt;
  const losses = [before, after].flatMap(({ grant }) => grant?.credits.flatMap(({ lost = [] }) => lost) ?? []);
  return Math.min(...losses.map(([at]) => at));
}

/** Notes what an invoice has come to. Returns the other invoices that were settled on what it was before. */
export function fileInvoice(books: Books, id: string, before: InvoiceRecord, after: InvoiceRecord): string[] {
  const gist = ({ time, grant }: InvoiceRecord): unknown => [time, grant?.account, grant?.credits, grant?.terms];
  if (!after.time || same(gist(before), gist(after))) return [];
  const row = rowOf(id, after);
  const giverIds = [before, after]
    .flatMap(({ grant }) => grant?.credits ?? [])
    .flatMap(({ of }) => of?.purchaseId ?? []);
  const givers = rowsOf(books, giverIds);
  return subscriptionsOf(after.facts).flatMap((subscriptionId) => {
    const known = historyOf(books, subscriptionId);
    const lastBought = known.lastBought?.id === id ? lastBoughtBy(books, subscriptionId, id, after) : known.lastBought;
    const history = paged(books, subscriptionId, withInvoice({ ...known, lastBought }, subscriptionId, id, after));
    books.put("subscription", subscriptionId, { facts: {}, ...books.get("subscription", subscriptionId), history });
    const takers = takersOf(books, subscriptionId, [row, ...givers], changedSince(before, after, row.at));
    return takers.flatMap((taker) => (taker.id === id ? [] : taker.id));
  });
}
