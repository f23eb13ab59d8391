import { dueItems } from "../../../aws/due.js";
import { updateOf } from "../../../aws/expression.js";
import type { Key } from "../../../aws/keys.js";
import { type Table, updateItem } from "../../../aws/table.js";
import { errorFields } from "../../../aws/telemetry.js";
import type { Inbox } from "../../../inbox/context.js";
import { erasureKey } from "../../../ledger/keys.js";
import { RESERVE_MS } from "../../../sweeper/due-accounts.js";
import { recordOutcome } from "../../journal.js";
import { counted } from "../../phrases.js";
import { ITEMS_PER_PAGE, scanTable } from "../../scan.js";
import { Clues } from "./clues.js";
import { eraseInFormerTable, eraseItem, MAX_UNFINISHED_LISTED } from "./item.js";
import { addLatestPurchases, MAX_PASSES, selectionFor } from "./person.js";
import { type ErasureRequest, readErasure, type Search } from "./request.js";
import type { Selection } from "./selection.js";

// The erasures that the API was asked for. Each reads the table in steps, and stores its place after each.

const RETRY_MS = 3_600_000;
/** A step ends once it has chosen this many, so that there is time to erase them. */
const CHOSEN_PER_STEP = 50;
/** These keep the request within one item. The undecided past the limit are met again by another read. */
const [MAX_UNDECIDED, MAX_OBJECT_IDS] = [3000, 500];

/** One pass, oldest request first, for as long as there is time. */
export async function sweepErasures(inbox: Inbox, remainingMs: () => number = () => Infinity): Promise<void> {
  const { table, telemetry, now } = inbox;
  const hasTime = (): boolean => remainingMs() >= RESERVE_MS;
  for await (const { id, dueAt } of dueItems(table, "erasure", 0)) {
    if (dueAt > now() || !hasTime()) return;
    try {
      let request = await readErasure(table, id);
      if (request && (await isHeldUp(table, request))) await save(table, request, { dueAt: now() + RETRY_MS });
      else
        while (request && request.finishedAt === undefined && hasTime()) request = await step(inbox, request, hasTime);
    } catch (error) {
      // One account's trouble must not keep the rest from their turn.
      telemetry.log("error", "erasure", { account: id, ...errorFields(error) });
    }
  }
}

/** Nothing if another has written the request since it was read. */
function save(table: Table, request: ErasureRequest, set: object): Promise<ErasureRequest | undefined> {
  const unchanged = { when: "#revision = :read", values: { ":read": request.revision } };
  return updateItem(table, updateOf(erasureKey(request.id), { set: { ...set }, add: { revision: 1 }, ...unchanged }));
}

/** Another read of the table is worth its cost only once something that the last one left has finished. */
async function isHeldUp(table: Table, { search, unfinished = [] }: ErasureRequest): Promise<boolean> {
  if (search || unfinished.length === 0) return false;
  for (const id of unfinished) {
    const kinds = (["events", "rows"] as const).map((kind) => eraseItem(table, { kind, id }, "try"));
    if (!(await Promise.all(kinds)).includes("unfinished")) return false;
  }
  return true;
}

/** Where to go on, or nothing at the table's end. */
async function read(
  table: Table,
  found: Selection,
  after: Key | undefined,
  goesOn: () => boolean,
): Promise<Key | undefined> {
  let seen = 0;
  for await (const page of scanTable(table, { Limit: ITEMS_PER_PAGE, ExclusiveStartKey: after })) {
    for (const item of page) {
      await found.see(item);
      if (++seen === 10 * ITEMS_PER_PAGE || !goesOn()) return { pk: item.pk, sk: item.sk };
    }
  }
  return undefined;
}

/** Reads on, or else decides on. Gives the search as it then stands, or nothing if it is over. */
async function searchOn(
  table: Table,
  found: Selection,
  search: Search,
  goesOn: () => boolean,
): Promise<Search | undefined> {
  const { pass, known, isRead, isCutOff } = search;
  const again = (): Search | undefined => (pass < MAX_PASSES ? { pass: pass + 1, known: found.clues.size } : undefined);
  if (!isRead) {
    const after = await read(table, found, search.after, goesOn);
    const next = { pass, known, after, isRead: !after, isCutOff: isCutOff || found.undecided.size > MAX_UNDECIDED };
    return (!after && found.clues.size > known && again()) || next;
  }
  for (const pk of found.undecided) {
    await found.decide(pk);
    if (!goesOn()) return search;
  }
  return isCutOff || found.clues.size > known ? again() : undefined;
}

/** Nothing if there is no more to do for now. */
async function step(
  inbox: Inbox,
  request: ErasureRequest,
  hasTime: () => boolean,
): Promise<ErasureRequest | undefined> {
  const { table, now } = inbox;
  const found = await selectionFor(inbox, request.id, new Clues(request.clues));
  for (const id of request.search?.objectIds ?? []) found.objectIds.add(id);
  for (const pk of request.search?.undecided ?? []) found.undecided.add(pk);
  if (!request.search) await addLatestPurchases(inbox, found, request.id);
  const search = request.search
    ? await searchOn(table, found, request.search, () => found.chosen.size < CHOSEN_PER_STEP && hasTime())
    : { pass: 1, known: found.clues.size };

  // Stored before the events that tell of them are erased.
  const saved = await save(table, request, { clues: found.clues.stored });
  if (!saved) return undefined;
  const left = new Set(request.search && request.unfinished);
  let { erased = 0 } = request;
  for (const each of found.chosen.values()) {
    const result = await eraseItem(table, each);
    if (result === "unfinished") left.add(each.id);
    if (result === "erased") erased++;
  }
  const finished = [...found.chosen.values()].filter(({ id }) => !left.has(id));
  const unreached = (await eraseInFormerTable(table, finished)) ?? request.unreached;
  const progress = { erased, unreached, unfinished: [...left].slice(0, MAX_UNFINISHED_LISTED) };
  if (search) {
    const undecided = [...found.undecided].slice(0, MAX_UNDECIDED);
    const objectIds = [...found.objectIds].slice(0, MAX_OBJECT_IDS);
    return save(table, saved, { ...progress, search: { ...search, undecided, objectIds } });
  }
  const waits = left.size > 0 ? ` It waits for ${progress.unfinished.join(", ")} to finish.` : "";
  const stays = unreached ? ` The table ${unreached} could not be erased, and should be deleted.` : "";
  await recordOutcome(table, request.journalKey, `Erased ${counted(erased, "item")}.${waits}${stays}`);
  const done = { clues: undefined, lane: undefined, dueAt: undefined, finishedAt: now() };
  await save(table, saved, { ...progress, search: undefined, ...(waits ? { dueAt: now() + RETRY_MS } : done) });
  return undefined;
}
