import { isDeepStrictEqual } from "node:util";
import type { Key } from "../../../aws/keys.js";
import { opened } from "../../../aws/table.js";
import type { Kind, Records, Versioned } from "../../../billing/records.js";
import { recordKey, usedKeyAt } from "../../../ledger/keys.js";
import { linkRowWrites } from "../../../ledger/links.js";
import { listingWrites } from "../../../ledger/purchases.js";
import type { RecordData } from "../../../ledger/records.js";
import { subscriptionWrites } from "../../../ledger/subscriptions.js";
import { parsedData } from "../../../migrations/packing.js";
import { inParallel, Tally } from "../../bulk.js";
import { partsOfKey } from "../../verify/audit/terms.js";
import { chooseItem } from "./accounts.js";
import type { SinceBackup } from "./aftermath.js";
import { compareTables, itemsAt, type Pair, pairAt, placeOf, type Tables } from "./differences.js";
import { type Item, isRecord, kindNameOf, kindOf } from "./kinds.js";

// From the differences to the writes. Each is decided again, with the same result, whichever others have been made.

/** Nearly all copy the old table's item as it is. Those are read again when they are written, and not held till then. */
type Step = Key & { readonly becomes: "old" | "nothing" | Item };

export interface Copying {
  readonly tables: Tables;
  /** Rows before their records, so that a run which is stopped between the two still sees a difference. */
  readonly steps: readonly Step[];
  /** What the old table has lost or spoilt. */
  readonly damaged: readonly (Key & { readonly damage: string; readonly isInBackup: boolean })[];
  /** Of the entries that come across. */
  readonly sums: readonly { account: string; unit: string; entries: number; amount: bigint }[];
  /** The accounts whose items cannot be right. */
  readonly unsound: ReadonlySet<string>;
  readonly since: SinceBackup;
}

const stepTo = (item: Item, old?: Item): Step => ({
  pk: item.pk,
  sk: item.sk,
  becomes: isDeepStrictEqual(item, old) ? "old" : item,
});

/** Whether the old table posted this entry a second time, having lost its key. */
async function isRepeat(tables: Tables, { key, createdAt }: Item): Promise<boolean> {
  const { old, backup } = await pairAt(tables, usedKeyAt(`${key}`));
  const distance = (claim: Item): number => Math.abs(Number(claim.usedAt) - Number(createdAt));
  return old !== undefined && backup !== undefined && distance(old) < distance(backup);
}

/** By the kind of a row: the attribute that names its record, and what that can be. */
const HOLDERS = {
  purchases: { idIn: "purchaseId", kinds: ["payment", "invoice"] },
  account: { idIn: "id", kinds: ["subscription"] },
  links: { idIn: "customer", kinds: ["customer"] },
} as const;

/** The rows that a record will have, from whichever of its two versions stands. */
async function rowsOf(tables: Tables, { pk, old, backup, standing }: Pair): Promise<Item[]> {
  const [table, item] = standing === "sound" ? [tables.old, old] : [tables.restored, backup];
  if (!item) return [];
  const [kind, id = ""] = partsOfKey(pk) ?? [];
  const { data } = await opened<{ data: RecordData }>(table, item);
  const record = parsedData<Records["subscription"] & Records["customer"]>(data);
  const writes = [
    ...listingWrites({ id, record } as Versioned, undefined),
    ...(record.access ? subscriptionWrites({ subscriptionId: id, before: undefined, after: record.access }) : []),
    ...(kind === "customer" ? linkRowWrites(id, undefined, record.account) : []),
  ];
  // As it will be stored, with no undefined fields.
  return writes.flatMap((write) => ("Put" in write ? JSON.parse(JSON.stringify(write.Put.Item)) : []));
}

async function missingRows(tables: Tables, wanted: readonly Item[]): Promise<Step[]> {
  const stored = await itemsAt(tables.restored, wanted);
  return wanted.flatMap((row) => (isDeepStrictEqual(row, stored.get(placeOf(row))) ? [] : stepTo(row)));
}

const recordsOf = (tables: Tables, id: string, kinds: readonly Kind[]): Promise<Pair[]> =>
  Promise.all(kinds.map((kind) => pairAt(tables, recordKey({ kind, id }))));

/** A row moves when its record changes, so only the record can tell a row that was moved from one that was lost. */
async function listingSteps(tables: Tables, { pk, sk, old, backup }: Pair): Promise<Step[]> {
  const { idIn, kinds } = HOLDERS[kindNameOf({ pk, sk }) as keyof typeof HOLDERS];
  const records = await recordsOf(tables, `${(backup ?? old)?.[idIn]}`, kinds);
  const wanted = (await Promise.all(records.map((each) => rowsOf(tables, each)))).flat();
  const isStale = backup && !wanted.some((row) => row.pk === pk && row.sk === sk);
  return [...(await missingRows(tables, wanted)), ...(isStale ? [{ pk, sk, becomes: "nothing" } as const] : [])];
}

/** A record counts the money that has been booked for it. One that goes back to the backup's books that money again. */
async function moneySteps(tables: Tables, old: Item): Promise<Step[]> {
  const holders = (id: string): Promise<Pair[]> => recordsOf(tables, id, HOLDERS.purchases.kinds);
  // A torn backup can have the record without its money. An opening has no version, and is written again as it was.
  const [, first = "", version] = partsOfKey(old.sk) ?? [];
  const isCounted = ({ backup }: Pair): boolean => Number(version) <= Number(backup?.version);
  if (version === "opening" || (await holders(first)).some(isCounted)) return [stepTo(old, old)];
  const stays = async (entry: { id: string }): Promise<object[]> =>
    (await holders(entry.id)).some(({ standing }) => standing === "sound") ? [entry] : [];
  const entries = (await Promise.all((old.entries as { id: string }[]).map(stays))).flat();
  return entries.length > 0 ? [stepTo({ ...old, entries }, old)] : [];
}

export async function planCopying(
  tables: Tables,
  since: SinceBackup,
  onPage: (read: number) => void,
): Promise<Copying> {
  const [rows, rest, accounts] = [new Map<string, Step>(), [] as Step[], [] as Key[]];
  const [sums, coming] = [new Map<string, Copying["sums"][number]>(), new Tally()];
  const [damaged, unsound] = [[] as Copying["damaged"][number][], new Set<string>()];
  const addRows = (steps: readonly Step[]): void => {
    for (const step of steps) rows.set(placeOf(step), step);
  };

  async function takeEntry(entry: Item): Promise<void> {
    const [account, unit] = [`${entry.account}`, `${entry.unit}`];
    if (await isRepeat(tables, entry)) {
      damaged.push({ pk: entry.pk, sk: entry.sk, damage: "posted twice", isInBackup: true });
      unsound.add(account);
      return;
    }
    const name = JSON.stringify([account, unit]);
    const { entries = 0, amount = 0n } = sums.get(name) ?? {};
    sums.set(name, { account, unit, entries: entries + 1, amount: amount + BigInt(entry.amount as number) });
    coming.add(account);
    rest.push(stepTo(entry, entry));
  }

  async function take(pair: Pair): Promise<void> {
    const { pk, sk, old, backup, standing } = pair;
    const kind = kindNameOf(pair);
    if (old && standing === "altered") since.seeAltered(old);
    if (kindOf(pair).belongsTo === "record") addRows(await listingSteps(tables, pair));
    else if (kind === "account") accounts.push({ pk, sk });
    else if (standing !== "sound") damaged.push({ pk, sk, damage: standing, isInBackup: backup !== undefined });
    else if (!old) rest.push({ pk, sk, becomes: "nothing" });
    else if (kind === "entries") await takeEntry(old);
    else if (kind === "money") addRows(await moneySteps(tables, old));
    else {
      rest.push(stepTo(old, old));
      if (isRecord(pair)) addRows(await missingRows(tables, await rowsOf(tables, pair)));
    }
  }
  await compareTables(tables, since, take, onPage);

  // Last, since an account's item is judged by how many entries it is about to have.
  await inParallel(accounts, async (key) => {
    const pair = await pairAt(tables, key);
    const { old, backup, standing } = pair;
    const account = partsOfKey(key.pk)?.[1] ?? `${(backup ?? old)?.account}`;
    const { item, isSound } = await chooseItem(tables, account, pair, coming.of(account));
    if (item && !isDeepStrictEqual(item, backup)) rest.push(stepTo(item, old));
    if (isSound) return;
    unsound.add(account);
    damaged.push({ ...key, damage: standing === "sound" ? "altered" : standing, isInBackup: backup !== undefined });
  });
  return { tables, steps: [...rows.values(), ...rest], damaged, sums: [...sums.values()], unsound, since };
}
