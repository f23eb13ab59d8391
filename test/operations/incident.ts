import { DeleteCommand } from "@aws-sdk/lib-dynamodb";
import { expect } from "vitest";
import { updateOf } from "../../lib/aws/expression.js";
import { updateItem } from "../../lib/aws/table.js";
import { repostLost } from "../../lib/operations/recover/restore/repost.js";
import { auditReport } from "../../lib/operations/verify/audit/audit.js";
import { putItems } from "../releases/frozen.js";

export async function run(change, { context }, { dryRun, ...input } = {}) {
  const plan = await change(context, input);
  return dryRun || !plan.apply ? plan : plan.apply(() => {});
}

export const problemsIn = async ({ context }) => (await auditReport(context, 100)).problems;

/** What a careless script does. */
export async function remove(shop, ...prefixes) {
  const { client, name: TableName } = shop.table;
  for (const { pk, sk } of (await Promise.all(prefixes.map(shop.items))).flat())
    await client.send(new DeleteCommand({ TableName, Key: { pk, sk } }));
}

export const overwrite = ({ table }, pk, set) => updateItem(table, updateOf({ pk, sk: "-" }, { set }));

/** The shop after the runbook's deploy on a table that holds `backup`. */
export async function deployedOn(newShop, old, backup, config) {
  const restored = await newShop(new Date(old.app.now()).toISOString(), config);
  await putItems(restored, backup);
  await restored.deploy(config);
  return restored;
}

/** The rest of the runbook's steps. */
export async function repost(restored, old, input) {
  const outcome = await run(repostLost, restored, { fromTable: old.table.name, ...input });
  await restored.drain();
  expect(await problemsIn(restored)).toEqual([]);
  return outcome;
}
