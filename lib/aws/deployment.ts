import type { Settings } from "../config/types.js";
import { updateOf } from "./expression.js";
import { FORMAT } from "./formats.js";
import { itemKey } from "./keys.js";
import { getItem, putNew, type Table, updateItem } from "./table.js";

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
}

const KEY = itemKey("deployment");

export class WrongModeError extends Error {
  override readonly name = "WrongModeError";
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
  const fresh = { ...KEY, v: FORMAT, mode, installedAt: now, indexShards };
  const pinned = (await readDeployment(table)) ?? ((await putNew(table, fresh)) ? fresh : await readDeployment(table));
  if (pinned?.mode !== mode) {
    throw new WrongModeError(
      `This table holds ${pinned?.mode} data, and the mode is ${mode}. Use one table for each mode.`,
    );
  }
  if (pinned.indexShards >= indexShards) return pinned;
  const raise = { set: { indexShards }, when: "#indexShards < :shards", values: { ":shards": indexShards } };
  await updateItem(table, updateOf(KEY, raise));
  return { ...pinned, indexShards };
}
