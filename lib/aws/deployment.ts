import type { Settings } from "../config/types.js";
import { updateOf } from "./expression.js";
import { FORMAT } from "./formats.js";
import { itemKey } from "./keys.js";
import { getItem, putNew, type Table, updateItem } from "./table.js";
import type { Write } from "./transaction.js";

/** What a table remembers about the deployment that it belongs to. */
export interface Deployment {
  /** The format in which it was installed. */
  readonly v: number;
  readonly mode: string;
  readonly installedAt: number;
  /** The most that was ever set, so that lowering the setting hides no work from the sweeper. */
  readonly indexShards: number;
  /** The Stripe account that `setup` or the stored key has named. */
  readonly stripeAccount?: string;
  /** A restored backup has another name than this, which is how it is known. Formats 1 and 2 kept none. */
  readonly tableName?: string;
  /** The table whose place it has taken. */
  readonly repostedFrom?: string;
  /** The one run of `repost` that may write to it and open it. */
  readonly repostRun?: string;
}

const KEY = itemKey("deployment");

export class WrongModeError extends Error {
  override readonly name = "WrongModeError";
}

export class RestoredTableError extends Error {
  override readonly name = "RestoredTableError";
}

/** A copy lacks the keys and entries that came after its backup, so it would repeat effects and give spent credits again. */
export function awaitsRepost({ name }: Table, deployment: Deployment | undefined): boolean {
  return (deployment?.tableName ?? name) !== name;
}

/** `command` spells a command for whoever reads the error. A function's log knows nothing of their shell. */
export function refuseCopy(
  table: Table,
  deployment: Deployment | undefined,
  command = (words: readonly string[]): string => `paidonce ${words.join(" ")}`,
): void {
  if (!awaitsRepost(table, deployment)) return;
  const repost = command(["repost", "--from-table", `${deployment?.tableName}`]);
  throw new RestoredTableError(`This table is a restored copy. It is closed until this has finished:\n  ${repost}`);
}

/** Closes a restored table until it has taken the place of `tableName`. */
export async function closeCopy(table: Table, tableName: string): Promise<void> {
  const when = "attribute_not_exists(#tableName) OR #tableName <> :own";
  await updateItem(table, updateOf(KEY, { set: { tableName }, when, values: { ":own": table.name } }));
}

/** Takes a closed table from any earlier run. False if it is open. */
export async function claimCopy(table: Table, repostRun: string): Promise<boolean> {
  const claim = { set: { repostRun }, when: "#tableName <> :own", values: { ":own": table.name } };
  return (await updateItem(table, updateOf(KEY, claim))) !== undefined;
}

/** For each transaction of a run: one that wrote to a table which another has opened would undo the spends since. */
export function whileClaimed(run: string): Write {
  const condition = { ConditionExpression: "repostRun = :run", ExpressionAttributeValues: { ":run": run } };
  return { ConditionCheck: { Key: KEY, ...condition }, guard: { kind: "lease" } };
}

/** With what its original, if there still is one, has learned since the backup. False if another run has claimed it. */
export async function openCopy(
  table: Table,
  run: string,
  repostedFrom?: string,
  original?: Deployment,
): Promise<boolean> {
  const own = await readDeployment(table);
  const indexShards = Math.max(own?.indexShards ?? 1, original?.indexShards ?? 1);
  const { stripeAccount } = original ?? own ?? {};
  const set = { tableName: table.name, repostedFrom, indexShards, stripeAccount, repostRun: undefined };
  const opening = { set, when: "#repostRun = :run", values: { ":run": run } };
  return (await updateItem(table, updateOf(KEY, opening))) !== undefined;
}

export function readDeployment(table: Table): Promise<Deployment | undefined> {
  return getItem(table, KEY);
}

export async function shardCount(table: Table, { indexShards }: Pick<Settings, "indexShards">): Promise<number> {
  return Math.max(indexShards, (await readDeployment(table))?.indexShards ?? 0);
}

/** It needs a table that is pinned. With no id, the last one is forgotten. */
export async function storeStripeAccount(table: Table, stripeAccount: string | undefined): Promise<void> {
  await updateItem(table, updateOf(KEY, { set: { stripeAccount }, when: "attribute_exists(#installedAt)" }));
}

/** Pins the mode at a table's first use, and refuses the other ever after: test money must not buy live credits. */
export async function pinDeployment(
  table: Table,
  { mode, indexShards }: Pick<Settings, "mode" | "indexShards">,
  now: number,
): Promise<Deployment> {
  const fresh = { ...KEY, v: FORMAT, mode, installedAt: now, indexShards, tableName: table.name };
  const pinned = (await readDeployment(table)) ?? ((await putNew(table, fresh)) ? fresh : await readDeployment(table));
  if (pinned?.mode !== mode) {
    throw new WrongModeError(
      `This table holds ${pinned?.mode} data, and the mode is ${mode}. Use one table for each mode.`,
    );
  }
  refuseCopy(table, pinned);
  if (pinned.tableName === undefined) await updateItem(table, updateOf(KEY, { initial: { tableName: table.name } }));
  if (pinned.indexShards >= indexShards) return pinned;
  const raise = { set: { indexShards }, when: "#indexShards < :shards", values: { ":shards": indexShards } };
  await updateItem(table, updateOf(KEY, raise));
  return { ...pinned, indexShards };
}
