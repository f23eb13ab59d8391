import { isDeepStrictEqual } from "node:util";
import { paginateScan } from "@aws-sdk/lib-dynamodb";
import { marshall } from "@aws-sdk/util-dynamodb";
import { pMapIterable } from "p-map";
import type { Key } from "../../../aws/keys.js";
import { getStoredItems, opened, type Table } from "../../../aws/table.js";
import { isDamage } from "../../../ledger/rebuild.js";
import { inParallel } from "../../bulk.js";
import { ITEMS_PER_PAGE } from "../../scan.js";
import type { SinceBackup } from "./aftermath.js";
import { type Item, kindOf, withoutStrayExpiry } from "./kinds.js";

// Sets the two tables side by side, as they are stored. It only reads.

const PAGES_AT_ONCE = 4;

export interface Tables {
  readonly restored: Table;
  readonly old: Table;
}

/** What the two tables have under one key. */
export interface Pair extends Key {
  readonly backup?: Item;
  readonly old?: Item;
  /** `sound`: the old table's item is the one to have, or rightly gone. Otherwise what is wrong with it. */
  readonly standing: "sound" | "missing" | "altered" | "unreadable";
}

export const placeOf = ({ pk, sk }: Key): string => JSON.stringify([pk, sk]);

/** By their places. */
export async function itemsAt(table: Table, keys: readonly Key[]): Promise<Map<string, Item>> {
  const bare = keys.map(({ pk, sk }) => ({ pk, sk }));
  const items = (await getStoredItems(table, bare)) as Item[];
  return new Map(items.map((item) => [placeOf(item), item]));
}

/** Each item of one table, with its like in the other. */
function pairs(one: Table, other: Table): AsyncIterable<[Item, Item | undefined][]> {
  const scan = { TableName: one.name, ConsistentRead: true };
  const pages = paginateScan({ client: one.client, pageSize: ITEMS_PER_PAGE }, scan);
  const pair = async ({ Items = [] }: { Items?: object[] }): Promise<[Item, Item | undefined][]> => {
    const items = (Items as Item[]).filter((item) => kindOf(item).belongsTo !== "table");
    const likes = await itemsAt(other, items);
    return items.map((item) => [item, likes.get(placeOf(item))]);
  };
  return pMapIterable(pages, pair, { concurrency: PAGES_AT_ONCE });
}

function canBeWritten(item: Item): boolean {
  try {
    return Boolean(marshall(item));
  } catch {
    return false;
  }
}

async function standingOf(tables: Tables, old: Item, backup?: Item): Promise<Pair["standing"]> {
  if (isDeepStrictEqual(old, backup)) return "sound";
  const { isSound, isLater } = kindOf(old);
  try {
    const today = await opened<Item>(tables.old, old);
    if (!canBeWritten(old) || isSound?.(today) === false) return "unreadable";
    return !backup || isLater?.(today, await opened(tables.restored, backup)) ? "sound" : "altered";
  } catch (error) {
    if (isDamage(error)) return "unreadable";
    throw error;
  }
}

/** Of a kind that is never deleted and does not expire. */
export async function pairAt(tables: Tables, { pk, sk }: Key): Promise<Pair> {
  const read = async (table: Table): Promise<Item | undefined> =>
    (await itemsAt(table, [{ pk, sk }])).get(placeOf({ pk, sk }));
  const [stored, backup] = await Promise.all([read(tables.old), read(tables.restored)]);
  const old = stored && withoutStrayExpiry(stored);
  return { pk, sk, old, backup, standing: old ? await standingOf(tables, old, backup) : "missing" };
}

/** Hands over each pair that differs. `since` sees every item of the old table. */
export async function compareTables(
  tables: Tables,
  since: SinceBackup,
  take: (pair: Pair) => Promise<void>,
  onPage: (read: number) => void,
): Promise<void> {
  const unfinished: Item[] = [];
  let [read, hasLosses] = [0, false];
  const takeAbsent = (backup: Item, isRight: boolean): Promise<void> =>
    take({ pk: backup.pk, sk: backup.sk, backup, standing: isRight ? "sound" : "missing" });
  async function fromOld(): Promise<void> {
    for await (const page of pairs(tables.old, tables.restored)) {
      await inParallel(page, async ([stored, backup]) => {
        const old = withoutStrayExpiry(stored);
        since.see(old);
        if (isDeepStrictEqual(old, backup)) return;
        await take({ pk: old.pk, sk: old.sk, old, backup, standing: await standingOf(tables, old, backup) });
      });
      read += page.length;
      onPage(read);
    }
  }
  async function fromBackup(): Promise<void> {
    for await (const page of pairs(tables.restored, tables.old)) {
      await inParallel(page, async ([backup, old]) => {
        if (old || backup.action === "repost") return;
        const { goes, belongsTo } = kindOf(backup);
        const isGone = goes === "deleted" || (goes === "expired" && since.hasExpired(backup));
        hasLosses ||= !isGone && !belongsTo;
        if (isGone && goes === "expired" && backup.expiresAt === undefined) unfinished.push(backup);
        else await takeAbsent(backup, isGone);
      });
    }
  }
  await Promise.all([fromOld(), fromBackup()]);
  // Unfinished work that is gone has finished and expired, unless other things are gone too. Then it is done again.
  for (const backup of unfinished) await takeAbsent(backup, !hasLosses);
}
