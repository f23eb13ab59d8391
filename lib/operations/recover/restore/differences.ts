import { isDeepStrictEqual } from "node:util";
import { paginateScan } from "@aws-sdk/lib-dynamodb";
import { marshall } from "@aws-sdk/util-dynamodb";
import { pMapIterable } from "p-map";
import type { Key } from "../../../aws/keys.js";
import { getStoredItems, opened, type Table } from "../../../aws/table.js";
import { isDamage } from "../../../ledger/rebuild.js";
import { ITEMS_PER_PAGE } from "../../scan.js";
import { type Item, kindOf, withoutStrayExpiry } from "./kinds.js";

// Sets the two tables side by side, as they are stored. It only reads, and keeps only what differs.

const PAGES_AT_ONCE = 4;

export interface Tables {
  readonly restored: Table;
  readonly old: Table;
}

export interface Difference extends Key {
  readonly backup?: Item;
  readonly old?: Item;
  /** `sound`: the old table's item is the one to have, or rightly gone. Otherwise what is wrong with it. */
  standing: "sound" | "missing" | "altered" | "unreadable";
}

export const placeOf = ({ pk, sk }: Key): string => JSON.stringify([pk, sk]);

/** Each item of one table, with its like in the other. */
async function* pairs(one: Table, other: Table): AsyncGenerator<[Item, Item | undefined][]> {
  const scan = { TableName: one.name, ConsistentRead: true };
  const pages = paginateScan({ client: one.client, pageSize: ITEMS_PER_PAGE }, scan);
  const pair = async ({ Items = [] }: { Items?: object[] }): Promise<[Item, Item | undefined][]> => {
    const items = (Items as Item[]).filter((item) => kindOf(item).belongsTo !== "table");
    const found = await getStoredItems(
      other,
      items.map(({ pk, sk }) => ({ pk, sk })),
    );
    const likes = new Map((found as Item[]).map((item) => [placeOf(item), item]));
    return items.map((item) => [item, likes.get(placeOf(item))]);
  };
  yield* pMapIterable(pages, pair, { concurrency: PAGES_AT_ONCE });
}

function canBeWritten(item: Item): boolean {
  try {
    return Boolean(marshall(item));
  } catch {
    return false;
  }
}

async function standingOf(tables: Tables, old: Item, backup?: Item): Promise<Difference["standing"]> {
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

/** `hasExpired` says whether a backup's event or outbox row has had the time to. `see` gets every item of the old table. */
export async function differencesOf(
  tables: Tables,
  hasExpired: (item: Item) => boolean,
  see: (item: Item) => void,
  onPage: (read: number) => void,
): Promise<Difference[]> {
  const found: Difference[] = [];
  let read = 0;
  async function fromOld(): Promise<void> {
    for await (const page of pairs(tables.old, tables.restored)) {
      for (const [stored, backup] of page) {
        const old = withoutStrayExpiry(stored);
        see(old);
        if (isDeepStrictEqual(old, backup)) continue;
        found.push({ pk: old.pk, sk: old.sk, old, backup, standing: await standingOf(tables, old, backup) });
      }
      read += page.length;
      onPage(read);
    }
  }
  async function fromBackup(): Promise<void> {
    for await (const page of pairs(tables.restored, tables.old)) {
      for (const [backup] of page.filter(([, old]) => !old)) {
        if (backup.action === "repost") continue;
        const { goes } = kindOf(backup);
        const isGone = goes === "deleted" || (goes === "expired" && hasExpired(backup));
        found.push({ pk: backup.pk, sk: backup.sk, backup, standing: isGone ? "sound" : "missing" });
      }
    }
  }
  await Promise.all([fromOld(), fromBackup()]);
  // Unfinished work that is gone has finished and expired, unless other things are gone too. Then it is done again.
  const hasLosses = found.some(({ standing, ...key }) => standing === "missing" && !kindOf(key).belongsTo);
  for (const each of hasLosses ? found : []) {
    if (!each.old && kindOf(each).goes === "expired" && each.backup?.expiresAt === undefined) each.standing = "missing";
  }
  return found;
}
