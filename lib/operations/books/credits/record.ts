import { FORMAT } from "../../../aws/formats.js";
import { grantTermsOf } from "../../../billing/grants/given.js";
import { placeOf } from "../../../credits/changes.js";
import type { GrantChange } from "../../../credits/grant.js";
import { inSpendingOrder } from "../../../credits/spending.js";
import { addTo, expiredOf, isTotal, sumOf, totalId } from "../../../credits/wallet.js";
import { PREFIXES, revisionIn } from "../../../ledger/keys.js";
import { LONGEST_FLIGHT_MS, type ShiftsRow } from "../../../ledger/shifts.js";
import type { DatedEntry } from "../entries.js";
import { costOf, type Holdings, type Lot, levelsOf, lotId, lotOf, priceOf, totalLot } from "./holdings.js";
import { heldByLot, isLasting, remaindersOf, sharedOut } from "./remainders.js";
import type { Sums } from "./sums.js";

// A grant's remainder is the sum of its entries and shifts, as in `recount`. But a catch-up records its shifts after
// the spends and timeouts that caused them, and a month can end in between. Until then `early` stands in for them.

/** All that happened to an account in one millisecond, whose order is not stored. */
export interface Moment {
  readonly at: number;
  readonly entries: readonly DatedEntry[];
  readonly rows: readonly ShiftsRow[];
  /** The accounts that were merged into it. */
  readonly arrivals: readonly Holdings[];
}

const BY_REVISION = new Intl.Collator("en", { numeric: true });

const isMovement = ({ key }: DatedEntry): boolean => key.startsWith(PREFIXES.accounts);
const isOld = ({ v = FORMAT }: DatedEntry): boolean => v < FORMAT;
const isRequest = (entry: DatedEntry): boolean => entry.key.startsWith(PREFIXES.requests) && !isOld(entry);
/** Requests that were posted together keep their order. */
const turnOf = (entry: DatedEntry): string => (isRequest(entry) ? PREFIXES.requests : entry.key);
const isBlind = (entry: DatedEntry): boolean => entry.kind === "spend" && isRequest(entry) && !entry.parts;
/** Such an entry cannot change which grants the spends before it took. */
const isOfPaidTotal = ({ grants, unit }: DatedEntry): boolean =>
  grants?.every((change) => placeOf(change) === totalId("paid", unit)) ?? false;

/** `flows` takes the entries' amounts, and the value that came or went with the money. */
export function record(holdings: Holdings, { at, entries, rows, arrivals }: Moment, flows: Sums): void {
  // A request is posted only on an account whose earlier catch-ups are stored.
  const isCaughtUp = rows.length > 0 || entries.some(isRequest);
  if (!isCaughtUp && !entries.every(isOfPaidTotal)) shareEarly(holdings);
  holdings.at = at;
  // What was drawn beyond the spends so far is of spends from a clock that is ahead. Those come soon or never.
  if (at - holdings.lastDrawnAt > LONGEST_FLIGHT_MS)
    for (const levels of holdings.units.values()) levels.unshared = Math.max(0, levels.unshared);
  holdings.firstPlace ??= entries[0]?.sk;
  for (const from of arrivals) absorb(holdings, from);
  const makesGrant = ({ grants = [] }: DatedEntry): number => Number(grants.some(({ isFirst }) => isFirst));
  const inTurn = entries.toSorted((a, b) => makesGrant(b) - makesGrant(a) || BY_REVISION.compare(turnOf(a), turnOf(b)));
  for (const entry of inTurn) addEntry(holdings, entry, flows);
  for (const row of rows) addRow(holdings, row);
  for (const { kind, holdId = "", reason } of entries) {
    if (kind !== "release") continue;
    if (reason === "timeout")
      for (const { id, amount } of holdings.holds.get(holdId) ?? []) addTo(holdings.early, lotId(id), amount);
    holdings.holds.delete(holdId);
  }
  if (isCaughtUp) holdings.early.clear();
  // The first catch-up after an upgrade posts what fell due before it, and only then tells the grants.
  const endsOld = rows.length > 0 || entries.some((each) => !isOld(each) && !isMovement(each));
  holdings.isOld = (holdings.isOld || entries.some(isOld)) && !endsOld;
  for (const levels of holdings.units.values()) {
    if (isCaughtUp) levels.sharedEarly = 0;
    if (!holdings.isOld) levels.oldFree = 0;
  }
}

/** Takes the spends since the last catch-up from the lots, as the next one will. */
export function shareEarly({ at, units, lots, early }: Holdings): void {
  const leftOf = ({ id, left }: Lot): number => left + (early.get(id) ?? 0);
  for (const [unit, levels] of units) {
    let wanted = levels.unshared - levels.sharedEarly;
    if (wanted <= 0) continue;
    const usable = [...lots.values()]
      .filter((lot) => lot.left > 0 && lot.unit === unit && (lot.terms.usableAt ?? 0) <= at)
      .map((lot) => ({ ...lot.terms, id: lot.id, unit, amount: leftOf(lot) }));
    for (const { id, amount } of inSpendingOrder(usable)) {
      const taken = Math.max(0, Math.min(wanted, amount));
      if (taken > 0) addTo(early, id, -taken);
      wanted -= taken;
    }
    levels.sharedEarly = levels.unshared;
  }
}

function addEntry(holdings: Holdings, entry: DatedEntry, flows: Sums): void {
  const { kind, unit, amount, deferred = 0, grantId, holdId, parts } = entry;
  const levels = levelsOf(holdings, unit);
  flows.add(kind, unit, amount);
  levels.balance += amount;
  levels.deferred += deferred;
  levels.held += kind === "hold" || kind === "release" ? -amount : (entry.held ?? 0);
  for (const change of entry.grants ?? []) addChange(holdings, entry, change, flows);
  if (holdId && parts) holdings.holds.set(holdId, parts);
  if (isBlind(entry)) levels.unshared -= amount;
  if (kind === "expiry" && grantId) {
    // Of an earlier format, the grant is told only by the catch-up that follows.
    const lot = lotOf(holdings, { id: grantId, unit, source: "paid" });
    lot.left += amount;
    lot.expired -= amount;
  }
  const isFreeFirst =
    kind === "bonus" || kind === "adjustment" || kind === "spend" || (kind === "expiry" && amount < 0);
  if (isOld(entry) && isFreeFirst) levels.oldFree = Math.max(0, levels.oldFree + amount);
}

function addChange(holdings: Holdings, entry: DatedEntry, change: GrantChange, flows: Sums): void {
  const { id, unit, source, amount, was } = change;
  const isInTotal = placeOf(change) !== id;
  if (isInTotal) totalLot(holdings, source, unit).left += amount;
  if (isInTotal && source === "free") return;
  const lot = lotOf(holdings, change);
  // A hand-back takes from another purchase's grant.
  const isReturn =
    entry.kind === "reversal" || /^(un)?void$/.test(entry.reason) || change.purchaseId !== entry.purchaseId;
  const tell = (sign: bigint): void => {
    const price = priceOf(lot);
    if (price) flows.add(isReturn ? "returned" : "sold", price.currency, sign * costOf(price, lot.given));
  };
  tell(-1n);
  if (was && isLasting(change, holdings.at) && !isLasting(was, holdings.at)) {
    const elsewhere = (holdings.early.get(lot.id) ?? 0) + (heldByLot(holdings).get(lot.id) ?? 0);
    lot.spent = Math.max(0, lot.given - lot.left - lot.expired - elsewhere);
  }
  // A clock that is behind can date a correction before the grant that it corrects.
  const revision = change.purchaseId === entry.purchaseId ? revisionIn(entry.key) : 0;
  const isOutdated = revision > 0 && revision < (lot.correctedIn ?? 0);
  if (!isOutdated && (was || (lot.left <= 0 && amount > 0))) lot.terms = grantTermsOf(change);
  lot.price = isOutdated ? (lot.price ?? change.price) : (change.price ?? lot.price);
  if (!isOutdated && revision > 1 && (was ?? change.price)) lot.correctedIn = revision;
  lot.given += amount;
  if (!isInTotal) lot.left += amount;
  tell(1n);
}

function addRow(holdings: Holdings, { shifts, drawn = [], opening = [], closed = [], holds = [] }: ShiftsRow): void {
  for (const grant of opening) {
    const lot = lotOf(holdings, grant);
    if (lot.given === 0 || (grant.amount > 0 && lot.id === grant.id)) lot.terms = grantTermsOf(grant);
    lot.left += grant.amount - expiredOf(grant);
  }
  for (const [unit, levels] of holdings.units) {
    totalLot(holdings, "free", unit);
    levels.unshared = holdings.isOld ? 0 : levels.unshared - sumOf(drawn, unit);
  }
  if (drawn.length > 0) holdings.lastDrawnAt = holdings.at;
  const find = (id: string): Lot | undefined => holdings.lots.get(lotId(id));
  for (const { id, amount } of shifts) {
    const lot = find(id);
    if (lot) lot.left += amount;
  }
  for (const { id, keptIn, debt } of closed) Object.assign(find(id) ?? {}, { debt, keptIn: lotId(keptIn) });
  for (const { id, parts } of holds) holdings.holds.set(id, parts);
}

/** Two totals become one, so each remembers what was used of its lots. Else the newer ones would seem unused again. */
function freezeTotals(holdings: Holdings, name: string): void {
  for (const total of remaindersOf(holdings).filter((each) => isTotal(each) && each.source === "paid")) {
    const { shares, unexplained } = sharedOut(total.lots, Math.max(0, total.amount + total.held));
    for (const [lot, share] of shares) lot.spent = Math.max(0, lot.given - share);
    if (unexplained === 0) continue;
    const id = `unpriced ${name} ${holdings.lots.size} ${total.unit}`;
    lotOf({ ...holdings, at: 0 }, { id, unit: total.unit, source: "paid" }).given += unexplained;
  }
}

/** Brings the prices and what expired. What is left comes with the merge's row of shifts. */
function absorb(into: Holdings, from: Holdings): void {
  for (const [name, each] of Object.entries({ into, from })) {
    shareEarly(each);
    freezeTotals(each, name);
  }
  for (const lot of from.lots.values()) {
    const known = into.lots.get(lot.id);
    // A purchase that was moved between the two has a lot in both.
    const holder = known && known.given >= lot.given ? known : lot;
    const [given, expired] = [lot.given + (known?.given ?? 0), lot.expired + (known?.expired ?? 0)];
    into.lots.set(lot.id, { ...holder, given, expired, left: known?.left ?? 0, debt: known?.debt });
  }
}
