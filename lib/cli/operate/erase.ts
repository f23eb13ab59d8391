import type { Table } from "../../aws/table.js";
import { readEvent, unpacked } from "../../inbox/event-item.js";
import { readAccount } from "../../ledger/accounts.js";
import { readEntries } from "../../ledger/entries.js";
import { type Erasure, eraseEvent, eraseRow } from "../../operations/erase-items.js";
import { type EventFilter, isEvent, listedUnder, searchEvents } from "../../operations/search.js";
import { listRows } from "../../outbox/list.js";
import { readRow } from "../../outbox/rows.js";
import { labelsOf } from "../../stripe/subject.js";
import { CliError, exitWith } from "../exit.js";
import { shellWord } from "../invocation.js";
import { type BulkOptions, pacer } from "../options.js";
import { counted, printable, progress, report } from "../output.js";
import { findTarget, type Target, type TargetOptions } from "../target.js";
import { rangeIn, type TimeFlags } from "./flags.js";
import { idsIn, relatedTo } from "./related.js";
import { leadsFrom } from "./trail.js";
import { nextLines, step, Tally } from "./words.js";

const ENTRIES_PER_READ = 500;
const MAX_UNFINISHED_LISTED = 20;

export interface EraseFlags extends TargetOptions, BulkOptions, TimeFlags {
  readonly object?: string;
  readonly account?: string;
}

interface Chosen {
  readonly kind: "event" | "row";
  readonly id: string;
  readonly receivedAt: number;
}

const chosen = (kind: Chosen["kind"], { id, receivedAt }: Omit<Chosen, "kind">): Chosen => ({ kind, id, receivedAt });

/** All are looked up first, since an erasure cannot be undone. */
async function byIds(table: Table, ids: readonly string[]): Promise<Chosen[]> {
  const found: Chosen[] = [];
  for (const id of ids) {
    const event = await readEvent(table, id);
    const item = event ?? (await readRow(table, id));
    if (!item) {
      const hint = "For a Stripe object give --object, and for an account --account.";
      throw new CliError("not_found", `No event or outbox row has the id ${id}. Nothing was erased. ${hint}`);
    }
    found.push(chosen(event ? "event" : "row", item));
  }
  return found;
}

/** `done` holds the objects that have had their turn. */
async function* byPurchase(table: Table, ids: readonly string[], done: Set<string>): AsyncGenerator<Chosen> {
  if (ids.every((id) => done.has(id))) return;
  for (const objectId of (await relatedTo(table, ids, Infinity)).objectIds) {
    if (done.has(objectId)) continue;
    done.add(objectId);
    for await (const each of listedUnder(table, objectId)) yield chosen(isEvent(each) ? "event" : "row", each);
  }
}

/** An event that came before its purchase had an account does not name it. So each purchase is taken whole. */
async function* byAccount({ table, inbox }: Target, account: string, searched: () => void): AsyncGenerator<Chosen> {
  const done = new Set<string>();
  for (const { id } of (await readAccount(table, account)).subscriptions) yield* byPurchase(table, [id], done);
  for (let after: string | undefined, more = true; more; more = after !== undefined) {
    const { entries, next } = await readEntries(table, account, ENTRIES_PER_READ, after);
    for (const { purchaseId } of entries) if (purchaseId) yield* byPurchase(table, [purchaseId], done);
    after = next;
  }
  // Nothing leads to a purchase that has posted no entry, nor from a subscription to its Session.
  for await (const event of searchEvents(table)) {
    searched();
    const named = event.account ?? labelsOf(unpacked(event), inbox.settings.metadataKeys).account;
    if (named !== account && (named !== undefined || !idsIn(event).some((id) => done.has(id)))) continue;
    yield* event.objectId === undefined ? [chosen("event", event)] : byPurchase(table, idsIn(event), done);
  }
}

async function* byTime({ table, outbox }: Target, range: EventFilter): AsyncGenerator<Chosen> {
  for await (const event of searchEvents(table, range)) yield chosen("event", event);
  for await (const row of listRows(outbox)) yield chosen("row", row);
}

async function selection(
  target: Target,
  ids: readonly string[],
  flags: EraseFlags,
  searched: () => void,
): Promise<Iterable<Chosen> | AsyncIterable<Chosen>> {
  const { table } = target;
  if (ids.length > 0) return byIds(table, ids);
  if (flags.account !== undefined) return byAccount(target, flags.account, searched);
  if (flags.object !== undefined) return byPurchase(table, await leadsFrom(table, flags.object), new Set());
  return byTime(target, rangeIn(flags));
}

export async function erase(ids: readonly string[], flags: EraseFlags): Promise<void> {
  const { object, account, since, until, dryRun } = flags;
  if (ids.length > 0 === [object, account, since, until].some((flag) => flag !== undefined)) {
    throw new CliError("usage", "Give either ids, or --object, --account, --since or --until.");
  }
  const { sinceMs = 0, untilMs = Infinity } = rangeIn(flags);
  const target = await findTarget(flags);
  const [counts, pace, line] = [{ event: new Tally(), row: new Tally() }, pacer(flags.rate), progress()];
  const unfinished: string[] = [];
  const both = (result: Erasure): string =>
    `${counted(counts.event.of(result), "event")} and ${counted(counts.row.of(result), "outbox row")}`;
  const searched = (): void => line.update(`Searching; ${both("erased")} so far`);

  for await (const { kind, id, receivedAt } of await selection(target, ids, flags, searched)) {
    if (receivedAt < sinceMs || receivedAt >= untilMs) continue;
    if (!dryRun) await pace();
    const result = await (kind === "event" ? eraseEvent : eraseRow)(target.table, id, { dryRun });
    counts[kind].add(result);
    if (result === "unfinished" && unfinished.length < MAX_UNFINISHED_LISTED) unfinished.push(id);
    searched();
  }
  line.done();

  const name = object ?? account;
  if (name !== undefined && counts.event.total + counts.row.total === 0) {
    const look = target.command(`show ${shellWord(name)}`);
    throw new CliError(
      "not_found",
      `No stored event or outbox row matches. For the ids that ${name} leads to: ${look}`,
    );
  }
  const [first] = unfinished;
  const left = `Left ${both("unfinished")} that are unfinished, and need their data. Finish them, and erase again:`;
  const next = first === undefined ? [] : [step(target, left, "show", first)];
  const clean = counts.event.of("clean") + counts.row.of("clean");
  report(flags, { dryRun: dryRun === true, events: counts.event, rows: counts.row, unfinished, next }, () => [
    printable(
      `${dryRun ? "Would erase" : "Erased"} ${both("erased")}.${clean ? ` ${clean} had nothing to erase.` : ""}`,
    ),
    ...nextLines(next),
  ]);
  if (first !== undefined) exitWith("problems");
}
