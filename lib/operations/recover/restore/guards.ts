import { awaitsRepost, type Deployment, readDeployment } from "../../../aws/deployment.js";
import type { Table } from "../../../aws/table.js";
import { readLastSweep } from "../../../sweeper/last-sweep.js";
import type { NextStep } from "../../context.js";
import { Refusal } from "../../refusal.js";
import type { Tables } from "./differences.js";

// `repost` is exact only while neither table changes. These refuse whatever would break that.

/** The sweeper runs each minute, and no function runs for longer than one. */
const QUIET_MS = 120_000;

const refusal = (message: string, override?: string, next?: NextStep[]): Refusal =>
  new Refusal("usage", `${message} Nothing was changed.`, { override, next });

/** Null if there is no such table. */
async function deploymentIn(table: Table): Promise<Deployment | undefined | null> {
  try {
    return await readDeployment(table);
  } catch (error) {
    const { name } = error as Error;
    if (name === "ResourceNotFoundException") return null;
    if (name !== "AccessDeniedException") throw error;
    throw refusal(`You may not read ${table.name}. The operators' policy covers only the table that is deployed.`);
  }
}

/** The restored table's own item. With `mayBeUnnamed`, it can be from a release that did not note its table's name. */
export async function demandUntouched(restored: Table, mayBeUnnamed: boolean): Promise<Deployment> {
  const deployment = await deploymentIn(restored);
  if (deployment === null) throw refusal(`There is no table ${restored.name} in this account and region.`);
  if (!deployment) throw refusal(`The table ${restored.name} is not a backup of one of paidonce's.`);
  if (awaitsRepost(restored, deployment) || (mayBeUnnamed && deployment.tableName === undefined)) return deployment;
  const message = `The table ${restored.name} has been open to traffic, so it has a history of its own.`;
  const why = "Restore the backup again, and before you deploy on that table:";
  throw refusal(message, undefined, [{ action: "run", words: ["repost", "--prepare", "TABLE"], why }]);
}

/** The old table's own item, if it still has one. */
export async function demandSameLedger(
  { old, restored }: Tables,
  own: Deployment,
  force: boolean,
): Promise<Deployment | undefined> {
  const other = await deploymentIn(old);
  if (other === null) throw refusal(`There is no table ${old.name} in this account and region.`);
  if (other && other.mode !== own.mode)
    throw refusal(`${old.name} holds ${other.mode} data, and ${restored.name} ${own.mode} data.`);
  if (awaitsRepost(old, other)) throw refusal(`${old.name} is itself a restored copy. Give the table that was in use.`);
  if (other?.installedAt !== own.installedAt && !force)
    throw refusal(`${restored.name} does not seem to be a backup of ${old.name}.`, "it is, and the damage hides that");
  return other;
}

/** An earlier restore's old table is of the same ledger, and lacks all that came after that restore. */
export function demandLastInUse(old: Table, other: Deployment | undefined, { tableName }: Deployment): void {
  if (old.name === tableName || other?.repostedFrom === tableName) return;
  throw refusal(`The table last in use was ${tableName}, and not ${old.name}.`, `${old.name} has all that came since`);
}

export function demandTurn(isOurs: boolean): void {
  if (!isOurs) throw new Refusal("failed", "Another repost has taken over this table, so this one has stopped.");
}

export async function demandQuiet(old: Table, now: number): Promise<void> {
  const waitMs = ((await readLastSweep(old))?.at ?? -Infinity) + QUIET_MS - now;
  if (waitMs > 0)
    throw refusal(`Functions may still be writing to ${old.name}. Try again in ${Math.ceil(waitMs / 1000)} s.`);
}

export async function demandGone(restored: Table, { tableName = "" }: Deployment, force: boolean): Promise<void> {
  if (force || (await deploymentIn({ ...restored, name: tableName })) === null) return;
  throw refusal(`${tableName} still exists, and has all that came after the backup.`, "you want none of that");
}
