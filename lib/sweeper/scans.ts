import { GetCommand, ScanCommand } from "@aws-sdk/lib-dynamodb";
import pMap from "p-map";
import { within } from "../aws/deadline.js";
import { updateOf } from "../aws/expression.js";
import { FORMAT } from "../aws/formats.js";
import { itemKey, type Key } from "../aws/keys.js";
import { getItem, opened, type Table, updateItem } from "../aws/table.js";
import { errorFields } from "../aws/telemetry.js";
import type { Inbox } from "../inbox/context.js";
import type { StoredItem } from "../migrations/migration.js";
import { RESERVE_MS } from "./due-accounts.js";

/** Work that a deploy leaves on items which no index leads to. */
export interface Scan {
  /** The table is read for a name that is new. */
  readonly name: string;
  /** Of the partition key. */
  readonly prefix: string;
  /** It may be given an item again, and the item may have changed since it was read. */
  visit(item: Key & StoredItem): Promise<unknown>;
}

/** One read of the table, for every scan that is due. */
interface Round {
  readonly names: readonly string[];
  readonly startsAt: number;
  /** Where to go on. */
  readonly after?: Record<string, unknown>;
  /** Set if another round must follow. */
  readonly repeatAt?: number;
}

interface Progress {
  readonly revision: number;
  readonly done: readonly string[];
  readonly round?: Round;
  /** Each is tried again by itself in every pass, so that the table need not be read for it. */
  readonly failed?: readonly Visit[];
}

interface Visit extends Key {
  /** Of the scan. */
  readonly name: string;
}

type Scanner = Pick<Inbox, "table" | "telemetry" | "now"> & { remainingMs(): number };

const KEY = itemKey("sweeper", "scans");
const ITEMS_PER_PAGE = 500;
const VISITS_AT_ONCE = 8;
/** Functions are replaced one by one, so the earlier code can still write behind the first round. */
const DEPLOY_MS = 15 * 60_000;
/** More failures than can be kept are no fault of single items. The round is then repeated. */
const MAX_FAILED_KEPT = 100;
const RETRY_MS = 3_600_000;
/** An item that hangs must leave time for the rest, and for the place to be stored. */
const [VISIT_MS, SAVE_MS] = [20_000, 3000];

export async function isScanDone(table: Table, name: string): Promise<boolean> {
  const { done = [], failed = [] } = (await getItem<Progress>(table, KEY)) ?? {};
  return done.includes(name) && !failed.some((each) => each.name === name);
}

/** One pass: goes on with the scans that are not done, for as long as there is time. */
export async function runScans(
  given: Omit<Scanner, "remainingMs">,
  scans: readonly Scan[],
  remainingMs: () => number = () => Infinity,
): Promise<void> {
  const scanner = { ...given, remainingMs };
  const { table, telemetry, now } = scanner;
  const hasTime = (): boolean => remainingMs() >= RESERVE_MS;
  const read = (await getItem<Progress>(table, KEY)) ?? { revision: 0, done: [] };
  const stored = await retryFailed(scanner, scans, read);
  if (!stored) return;
  const due = scans.filter(({ name }) => !stored.done.includes(name));
  const names = due.map(({ name }) => name);
  // A name that has gone is forgotten, so it runs again if a later deploy brings it back.
  const done = scans.flatMap(({ name }) => (names.includes(name) ? [] : name));
  if (due.length === 0) return;

  let progress: Progress | undefined = stored;
  if (`${stored.round?.names}` !== `${names}`) {
    progress = await save(table, { ...stored, done, round: { names, startsAt: now(), repeatAt: now() + DEPLOY_MS } });
  }
  while (progress?.round && progress.round.startsAt <= now() && hasTime()) {
    const page = await readPage(table, due, progress.round.after);
    const visitAll = (item: StoredItem): Promise<Visit[]> | undefined =>
      hasTime() ? visit(scanner, due, item as Key & StoredItem) : undefined;
    const results = await pMap(page.items, visitAll, { concurrency: VISITS_AT_ONCE });
    // A page can take longer than a pass, so the place is that of the last item visited.
    const left = results.indexOf(undefined);
    if (left === 0) return;
    const last = page.items[left - 1];
    const after: Round["after"] = last ? { pk: last.pk, sk: last.sk } : page.after;
    const all: Visit[] = [...(progress.failed ?? []), ...results.flatMap((each) => each ?? [])];
    const failed = [...new Map(all.map((each) => [JSON.stringify([each.name, each.pk, each.sk]), each])).values()];
    const repeatAt: number | undefined = failed.length > MAX_FAILED_KEPT ? now() + RETRY_MS : progress.round.repeatAt;
    const next: Round | undefined = repeatAt === undefined ? undefined : { names, startsAt: repeatAt };
    const round: Round | undefined = after ? { ...progress.round, after, repeatAt } : next;
    const ended = { done: round ? done : [...done, ...names], round, failed: failed.slice(0, MAX_FAILED_KEPT) };
    progress = await save(table, { ...progress, ...ended });
    if (!after) telemetry.log("info", "scan", { names, repeatAt });
  }
}

async function retryFailed(
  scanner: Scanner,
  scans: readonly Scan[],
  progress: Progress,
): Promise<Progress | undefined> {
  const { table, remainingMs } = scanner;
  const { failed: before = [] } = progress;
  const retry = async ({ name, ...Key }: Visit): Promise<Visit[]> => {
    if (remainingMs() < RESERVE_MS) return [{ name, ...Key }];
    // Not opened yet, since that may be what fails.
    const { Item } = await table.client.send(new GetCommand({ TableName: table.name, Key, ConsistentRead: true }));
    const named = scans.filter((scan) => scan.name === name);
    return Item ? visit(scanner, named, Item as Key & StoredItem) : [];
  };
  const failed = (await pMap(before, retry, { concurrency: VISITS_AT_ONCE })).flat();
  return failed.length === before.length ? progress : save(table, { ...progress, failed });
}

async function readPage(
  table: Table,
  scans: readonly Scan[],
  after: Round["after"],
): Promise<{ items: StoredItem[]; after: Round["after"] }> {
  const { Items = [], LastEvaluatedKey } = await table.client.send(
    new ScanCommand({
      TableName: table.name,
      ConsistentRead: true,
      Limit: ITEMS_PER_PAGE,
      ExclusiveStartKey: after,
      FilterExpression: scans.map((_, index) => `begins_with(pk, :p${index})`).join(" OR "),
      ExpressionAttributeValues: Object.fromEntries(scans.map(({ prefix }, index) => [`:p${index}`, prefix])),
    }),
  );
  return { items: Items, after: LastEvaluatedKey };
}

/** Gives the visits that failed. One item's trouble must not keep the rest from their turn, nor one scan's another. */
async function visit(
  { table, telemetry, remainingMs }: Scanner,
  scans: readonly Scan[],
  stored: Key & StoredItem,
): Promise<Visit[]> {
  const { pk, sk } = stored;
  const failed: Visit[] = [];
  for (const scan of scans.filter(({ prefix }) => pk.startsWith(prefix))) {
    try {
      await within(Math.min(VISIT_MS, remainingMs() - SAVE_MS), "The visit", scan.visit(await opened(table, stored)));
    } catch (error) {
      telemetry.log("warn", "scan", { item: pk, ...errorFields(error) });
      failed.push({ name: scan.name, pk, sk });
    }
  }
  return failed;
}

/** Nothing if another sweeper has written since `revision` was read. */
function save(table: Table, { revision, done, round, failed }: Progress): Promise<Progress | undefined> {
  const change = {
    set: { v: FORMAT, revision: revision + 1, done, round, failed },
    when: "attribute_not_exists(pk) OR #revision = :revision",
    values: { ":revision": revision },
  };
  return updateItem(table, updateOf(KEY, change));
}
