import { isDeepStrictEqual } from "node:util";
import type { Key } from "../../../aws/keys.js";
import { getItem, getStoredItems, opened } from "../../../aws/table.js";
import type { Records, Versioned } from "../../../billing/records.js";
import { recordKey, usedKeyAt } from "../../../ledger/keys.js";
import { linkRowWrites } from "../../../ledger/links.js";
import { listingWrites } from "../../../ledger/purchases.js";
import { parsedRecord, type RecordData } from "../../../ledger/records.js";
import { subscriptionWrites } from "../../../ledger/subscriptions.js";
import { groupedBy, inParallel } from "../../bulk.js";
import { partsOfKey } from "../../verify/audit/terms.js";
import { chooseItem } from "./accounts.js";
import { type Difference, placeOf, type Tables } from "./differences.js";
import { type Item, isRecord, kindNameOf, kindOf } from "./kinds.js";

// From the differences to the writes. Each is decided again, with the same result, whichever others have been made.

export interface Copying {
  /** Rows before their records, so that a run which is stopped between the two still sees a difference. */
  readonly rounds: readonly (readonly (Key & { readonly item?: Item })[])[];
  /** What the old table has lost or spoilt. */
  readonly damaged: readonly Difference[];
  readonly entries: readonly Item[];
  /** Entries that the old table posted a second time, having lost their keys. */
  readonly repeats: readonly Item[];
  /** The accounts whose items cannot be right. */
  readonly unsound: ReadonlySet<string>;
}

type Step = Copying["rounds"][number][number];

const ofKind = (all: readonly Difference[], name: string): Difference[] =>
  all.filter((each) => kindNameOf(each) === name && kindOf(each).belongsTo !== "record");

function isRepeat({ key, createdAt }: Item, byPlace: ReadonlyMap<string, Difference>): boolean {
  const { old, backup } = byPlace.get(placeOf(usedKeyAt(`${key}`))) ?? {};
  const distance = (claim: Item): number => Math.abs(Number(claim.usedAt) - Number(createdAt));
  return old !== undefined && backup !== undefined && distance(old) < distance(backup);
}

/** By the kind of a row: the attribute that names its record, and what that can be. */
const HOLDERS = {
  purchases: { idIn: "purchaseId", kinds: ["payment", "invoice"] },
  account: { idIn: "id", kinds: ["subscription"] },
  links: { idIn: "customer", kinds: ["customer"] },
} as const;

function rowsOf(kind: string, id: string, { data }: Item): Item[] {
  const record = parsedRecord<Records["subscription"] & Records["customer"]>(data as RecordData);
  const writes = [
    ...listingWrites({ id, record } as Versioned, undefined),
    ...(record.access ? subscriptionWrites({ subscriptionId: id, before: undefined, after: record.access }) : []),
    ...(kind === "customer" ? linkRowWrites(id, undefined, record.account) : []),
  ];
  return writes.flatMap((write) => ("Put" in write ? (write.Put.Item as Item) : []));
}

/** A row moves when its record changes, so only the record can tell a row that was moved from one that was lost. */
async function listingSteps(tables: Tables, all: readonly Difference[], taken: readonly Difference[]): Promise<Step[]> {
  const rows = all.filter((each) => kindOf(each).belongsTo === "record");
  const newer = new Map(taken.filter(isRecord).map(({ pk, old }) => [pk, old as Item]));
  const holders = rows.flatMap((row) => {
    const { idIn, kinds } = HOLDERS[kindNameOf(row) as keyof typeof HOLDERS];
    return kinds.map((kind) => recordKey({ kind, id: `${(row.backup ?? row.old)?.[idIn]}` }).pk);
  });
  const steps = new Map<string, Step>(
    rows.flatMap(({ pk, sk, backup }) => (backup ? [[placeOf({ pk, sk }), { pk, sk }]] : [])),
  );
  const wanted: Item[] = [];
  await inParallel(new Set([...holders, ...newer.keys()]), async (pk) => {
    const [old, [kind = "", id = ""] = []] = [newer.get(pk), partsOfKey(pk)];
    const item = old ? await opened<Item>(tables.old, old) : await getItem<Item>(tables.restored, { pk, sk: "-" });
    if (item) wanted.push(...rowsOf(kind, id, item));
  });
  for (const item of wanted) steps.set(placeOf(item), { pk: item.pk, sk: item.sk, item });
  const keys = wanted.map(({ pk, sk }) => ({ pk, sk }));
  for (const stored of (await getStoredItems(tables.restored, keys)) as Item[]) {
    const { item } = steps.get(placeOf(stored)) ?? {};
    if (isDeepStrictEqual(JSON.parse(JSON.stringify(item)), stored)) steps.delete(placeOf(stored));
  }
  return [...steps.values()];
}

/** A record counts the money that has been booked for it. One that goes back to the backup's books that money again. */
async function moneySteps(tables: Tables, all: readonly Difference[], taken: readonly Difference[]): Promise<Step[]> {
  const items = ofKind(taken, "money").map(({ old }) => old as Item & { entries: { id: string }[] });
  const keysOf = (id: string): Key[] => HOLDERS.purchases.kinds.map((kind) => recordKey({ kind, id }));
  const ids = new Set(items.flatMap(({ entries }) => entries.map(({ id }) => id)));
  const sound = new Set((await getStoredItems(tables.old, [...ids].flatMap(keysOf))).map(({ pk }) => pk));
  for (const { pk, standing } of all) if (standing !== "sound") sound.delete(pk);
  const kept = new Map(all.map(({ pk, backup }) => [pk, Number(backup?.version)]));
  return items.flatMap((item) => {
    // A torn backup can have the record without its money. An opening has no version, and is written again as it was.
    const [, first = "", version] = partsOfKey(item.sk) ?? [];
    const isCounted = keysOf(first).some(({ pk }) => Number(version) <= Number(kept.get(pk))) || version === "opening";
    const entries = item.entries.filter(({ id }) => isCounted || keysOf(id).some(({ pk }) => sound.has(pk)));
    return entries.length > 0 ? { pk: item.pk, sk: item.sk, item: { ...item, entries } } : [];
  });
}

export async function planCopying(tables: Tables, all: readonly Difference[]): Promise<Copying> {
  const byPlace = new Map(all.map((each) => [placeOf(each), each]));
  const own = all.filter((each) => kindOf(each).belongsTo !== "record");
  const taken = own.filter((each) => each.standing === "sound" && kindNameOf(each) !== "account");
  const posted = groupedBy(ofKind(taken, "entries"), ({ old }) => `${isRepeat(old as Item, byPlace)}`);
  const [entries = [], repeats = []] = ["false", "true"].map((is) => posted.get(is)?.map(({ old }) => old as Item));

  const coming = groupedBy(entries, ({ account }) => `${account}`);
  const unsound = new Set(repeats.map(({ account }) => `${account}`));
  const accounts: Step[] = [];
  await inParallel(ofKind(own, "account"), async (difference) => {
    const { pk, sk, backup, old, standing } = difference;
    const account = partsOfKey(pk)?.[1] ?? `${(backup ?? old)?.account}`;
    const { item, isSound } = await chooseItem(tables, account, difference, coming.get(account)?.length ?? 0);
    if (item && !isDeepStrictEqual(item, backup)) accounts.push({ pk, sk, item });
    if (!isSound) unsound.add(account);
    difference.standing = isSound ? "sound" : standing === "sound" ? "altered" : standing;
  });

  const plain = taken.filter((each) => !["entries", "money"].includes(kindNameOf(each)));
  const rounds = [
    [...(await listingSteps(tables, all, taken)), ...(await moneySteps(tables, all, taken))],
    [
      ...entries.map((item) => ({ ...item, item })),
      ...plain.map(({ pk, sk, old }) => ({ pk, sk, item: old })),
      ...accounts,
    ],
  ];
  return { rounds, damaged: own.filter(({ standing }) => standing !== "sound"), entries, repeats, unsound };
}
