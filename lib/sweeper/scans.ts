import { ScanCommand } from "@aws-sdk/lib-dynamodb";
import pMap from "p-map";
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
}

type Scanner = Pick<Inbox, "table" | "telemetry" | "now">;

const KEY = itemKey("sweeper", "scans");
const ITEMS_PER_PAGE = 500;
const VISITS_AT_ONCE = 8;
/** Functions are replaced one by one, so the earlier code can still write behind the first round. */
const DEPLOY_MS = 15 * 60_000;
const RETRY_MS = 3_600_000;

export async function isScanDone(table: Table, name: string): Promise<boolean> {
  return (await getItem<Progress>(table, KEY))?.done.includes(name) ?? false;
}

/** One pass: goes on with the scans that are not done, for as long as there is time. */
export async function runScans(
  scanner: Scanner,
  scans: readonly Scan[],
  remainingMs: () => number = () => Infinity,
): Promise<void> {
  const { table, telemetry, now } = scanner;
  const hasTime = (): boolean => remainingMs() >= RESERVE_MS;
  const stored = (await getItem<Progress>(table, KEY)) ?? { revision: 0, done: [] };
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
    const { items, after } = await readPage(table, due, progress.round.after);
    const results = await pMap(items, (item) => (hasTime() ? visit(scanner, due, item) : "left"), {
      concurrency: VISITS_AT_ONCE,
    });
    if (results.includes("left")) return;
    const repeatAt: number | undefined = results.includes("failed") ? now() + RETRY_MS : progress.round.repeatAt;
    const next: Round | undefined = repeatAt === undefined ? undefined : { names, startsAt: repeatAt };
    const round: Round | undefined = after ? { ...progress.round, after, repeatAt } : next;
    progress = await save(table, { ...progress, done: round ? done : [...done, ...names], round });
    if (!after) telemetry.log("info", "scan", { names, repeatAt });
  }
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

/** One item's trouble must not keep the rest from their turn. */
async function visit(
  { table, telemetry }: Scanner,
  scans: readonly Scan[],
  stored: StoredItem,
): Promise<"visited" | "failed"> {
  try {
    const item = await opened<Key & StoredItem>(table, stored);
    for (const scan of scans) if (item.pk.startsWith(scan.prefix)) await scan.visit(item);
    return "visited";
  } catch (error) {
    telemetry.log("warn", "scan", { item: stored.pk, ...errorFields(error) });
    return "failed";
  }
}

/** Nothing if another sweeper has written since `revision` was read. */
function save(table: Table, { revision, done, round }: Progress): Promise<Progress | undefined> {
  const change = {
    set: { v: FORMAT, revision: revision + 1, done, round },
    when: "attribute_not_exists(pk) OR #revision = :revision",
    values: { ":revision": revision },
  };
  return updateItem(table, updateOf(KEY, change));
}
