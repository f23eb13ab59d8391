import { compareText } from "../../billing/merge.js";
import { PREFIXES } from "../../ledger/keys.js";
import type { EntryKind } from "../../ledger/kinds.js";
import { type Exact, exact } from "../bulk.js";
import { KINDS } from "../choices.js";
import type { OperatorContext } from "../context.js";
import { iso } from "../phrases.js";
import { deployedRules } from "../rules.js";
import { scanByPrefix } from "../scan.js";
import { type DatedEntry, entryReader } from "./entries.js";
import { moneyIn } from "./money.js";
import type { Period } from "./period.js";

type UnitSums = Map<EntryKind | "opening" | "held" | "deferred", bigint>;

function within<Value>(map: Map<string, Value>, key: string, fresh: () => Value): Value {
  if (!map.has(key)) map.set(key, fresh());
  return map.get(key) as Value;
}

function byName<Value, View>(map: Map<string, Value>, view: (value: Value) => View): Record<string, View> {
  return Object.fromEntries([...map].sort(([a], [b]) => compareText(a, b)).map(([name, value]) => [name, view(value)]));
}

function addEntry(sums: UnitSums, { kind, amount, deferred = 0, createdAt }: DatedEntry, sinceMs = 0): void {
  const add = (name: Parameters<UnitSums["get"]>[0], by: number): unknown =>
    sums.set(name, (sums.get(name) ?? 0n) + BigInt(by));
  add(createdAt < sinceMs ? "opening" : kind, amount);
  add("deferred", deferred);
  if (kind === "hold" || kind === "release") add("held", -amount);
}

/** `opening` plus the sums of `byKind` is `closing`. */
export type UnitReport = ReturnType<typeof unitReport>;

function unitReport(sums: UnitSums) {
  const [opening = 0n, held = 0n, deferred = 0n] = [sums.get("opening"), sums.get("held"), sums.get("deferred")];
  const byKind = Object.fromEntries(KINDS.map((kind) => [kind, exact(sums.get(kind) ?? 0n)]));
  return {
    opening: exact(opening),
    byKind: byKind as Record<EntryKind, Exact>,
    closing: exact(KINDS.reduce((total, kind) => total + (sums.get(kind) ?? 0n), opening)),
    /** At the close, and no part of `closing`: what open holds have taken, and what is paid for but not usable yet. */
    held: exact(held),
    deferred: exact(deferred),
  };
}

export type Report = Awaited<ReturnType<typeof buildReport>>;

/** Reads the table once, and writes nothing. `onProgress` gets the number of entries and purchases read. */
export async function buildReport(context: OperatorContext, period: Period, onProgress?: (read: number) => void) {
  const { table, timeZone = "UTC" } = context;
  const { sinceMs, untilMs = Infinity } = period;
  const now = context.inbox.now();
  const [, reader] = await Promise.all([deployedRules(context), entryReader(table, { untilMs }, now)]);
  const units = new Map<string, UnitSums>();
  const addEntries = (entries: readonly DatedEntry[]): void => {
    for (const entry of entries)
      addEntry(
        within(units, entry.unit, (): UnitSums => new Map()),
        entry,
        sinceMs,
      );
  };

  let read = 0;
  for await (const page of scanByPrefix(table, [PREFIXES.entries])) {
    const entries = reader.onPage(page);
    addEntries(entries);
    read += entries.length;
    onProgress?.(read);
  }
  addEntries(reader.unposted());
  return {
    timeZone,
    since: sinceMs === undefined ? null : iso(sinceMs),
    until: iso(Math.min(untilMs, Math.max(now, sinceMs ?? now))),
    /** False if the period has not ended. `until` is then the time of the report. */
    complete: untilMs <= now,
    units: byName(units, unitReport),
    money: await moneyIn(context, period),
  };
}
