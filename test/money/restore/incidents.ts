import { isDeepStrictEqual } from "node:util";
import { pinDeployment } from "../../../lib/aws/deployment.js";
import { CHANGES } from "../../../lib/operations/changes.js";
import { KINDS } from "../../../lib/operations/recover/restore/kinds.js";
import { repostLost } from "../../../lib/operations/recover/restore/repost.js";
import { auditReport } from "../../../lib/operations/verify/audit/audit.js";
import { mendAccounts } from "../../../lib/operations/verify/mend/mend.js";
import { storeRules } from "../../../lib/sweeper/deployed-rules.js";
import { seeded } from "../../simulation/scheduler.js";
import { ADDRESS } from "./shop.js";

// What befalls the table, and what the runbook then has the operator do.

const kindOf = ({ pk }) => pk.S.split("#")[0];
const isAccount = (item) => kindOf(item) === "account" && item.sk.S === "-";
const isOwn = (item) => KINDS[kindOf(item)]?.belongsTo === "table";
/** The writes of a new table that tell of its deployment. */
const FIRST_WRITES = 2;

/** What a careless script does to an item: it deletes it, or spoils an attribute that matters. */
function spoil(tables, name, item, random) {
  const telling = /^(balance:.*|entitlement:.*|schedule|data|amount|request|payload|grant|returned|entries)$/;
  const attributes = Object.keys(item).filter((each) => telling.test(each));
  const attribute = attributes[Math.floor(random() * 2 * attributes.length)];
  if (!attribute) return tables.remove(name, item);
  return tables.put(name, { ...item, [attribute]: item[attribute].N ? { N: "-7" } : { S: "oops" } });
}

/** Entitlements by hand and top-ups are on the item alone, so they are lost with it unless the backup has them. */
function mayLoseItems(world) {
  return !world.story.some((line) => /"does":"(entitle|top up)"/.test(line));
}

function backUp({ tables }, { back = 0.5, tear = 0 }, random) {
  const log = tables.logOf("old");
  const wanted = Math.max(FIRST_WRITES, Math.floor(log.length * back));
  // A tear needs a transaction.
  const cut = tear
    ? Math.max(
        wanted,
        log.findIndex((changes, at) => at >= wanted && changes.length > 2),
      )
    : wanted;
  return tables.itemsOf("old", () => cut + Math.floor(random() * (tear + 1)));
}

async function damage(world, backup, { harm = 0, harmsLater }, random) {
  const { tables } = world.product;
  const losesItems = mayLoseItems(world);
  for (const [key, item] of tables.itemsOf("old")) {
    const isInBackup = isDeepStrictEqual(item, backup.get(key));
    const canComeBack = isInBackup || (harmsLater && losesItems && isAccount(item));
    // A lost switch reads as one that was turned on again.
    if (!canComeBack || isOwn(item) || kindOf(item) === "disabled") continue;
    if (random() < (isInBackup ? harm : 0.7)) await spoil(tables, "old", item, random);
  }
}

async function isClosed({ app }) {
  return pinDeployment(app.table, app.settings, app.now()).then(
    () => false,
    ({ name }) => name === "RestoredTableError",
  );
}

async function run(change, context, input) {
  const plan = await change(context, { rate: 1000, ...input });
  return plan.apply ? plan.apply(() => {}) : plan;
}

export async function restore(world, _customer, step) {
  const { product } = world;
  const { tables, app } = product;
  const random = seeded(`restore ${step.at}`);
  const [backup, whole] = [backUp(product, step, random), tables.itemsOf("old")];
  const unknown = [...whole.values()].find((item) => !KINDS[kindOf(item)]);
  world.require(!unknown, "a kind is not covered", unknown?.pk.S);
  await damage(world, backup, step, random);
  const restored = await tables.create("restored", backup.values());
  world.tell(`the table is restored: ${JSON.stringify(step)}`);
  await run(repostLost, product.context, { prepare: "restored" });

  app.table = restored;
  product.isClosed = true;
  await storeRules(restored, app.settings);
  const oldWrites = tables.logOf("old").length;
  if (step.diesAt) {
    let writes = 0;
    tables.onCall = (_, command) => {
      if (/^(Put|Delete|Update|Transact)/.test(command) && ++writes >= step.diesAt) throw new Error("It dies.");
    };
    const outcome = await run(repostLost, product.context, { fromTable: "old" }).catch((error) =>
      error.message === "It dies." ? undefined : Promise.reject(error),
    );
    tables.onCall = () => {};
    world.require(outcome || (await isClosed(product)), "open too early", "it was stopped, and takes traffic");
  } else {
    const { problems } = await auditReport(product.context, 1);
    world.require(
      (await isClosed(product)) && problems.length > 0,
      "open too early",
      "it takes traffic or passes the audit",
    );
  }
  const { data, ending } = await run(repostLost, product.context, { fromTable: "old" });
  world.require(!(await isClosed(product)), "still closed", JSON.stringify(data));
  world.require(tables.logOf("old").length === oldWrites, "the old table was written", "");
  world.require(!ending || data.erasuresToRepeat > 0, "problems are left", JSON.stringify(data));
  product.isClosed = false;
  await product.drain();
  if (
    data.erasuresToRepeat !== 0 &&
    step.harm &&
    world.story.some((line) => /"does":"erase".*"days":(9|45)/.test(line))
  )
    await product.make(CHANGES.erase, { email: ADDRESS, rate: 1000 });
  if (step.harm || step.harmsLater) return;

  world.require((data.damaged ?? []).length === 0, "sound items seem damaged", JSON.stringify(data.damaged));
  const now = tables.itemsOf("restored");
  for (const key of new Set([...whole.keys(), ...now.keys()])) {
    const item = whole.get(key) ?? now.get(key);
    if (isOwn(item) || item.action?.S === "repost") continue;
    world.require(
      isDeepStrictEqual(whole.get(key), now.get(key)),
      "an item differs",
      JSON.stringify([whole.get(key), now.get(key)]),
    );
  }
}

/** A script deletes items. The shop trades on, and its last backup is from just before. */
export async function lose({ product, tell }, _customer, { at, kinds, share = 1 }) {
  const [random, { tables }] = [seeded(`lose ${at}`), product];
  tell(`a script deletes items of the kinds ${kinds}`);
  product.backup = tables.itemsOf("old");
  for (const item of product.backup.values())
    if (kinds?.includes(kindOf(item)) && random() < share) await tables.remove("old", item);
}

export async function restoreLate({ product, tell }) {
  tell("the table is restored");
  product.app.table = await product.tables.create("restored", product.backup.values());
  product.isClosed = true;
  await storeRules(product.app.table, product.app.settings);
  await run(repostLost, product.context, { fromTable: "old" });
  product.isClosed = false;
  await product.drain();
}

/** No backup is used: the accounts' items are spoilt in place, and `audit --fix` mends them. */
export async function mend(world, _customer, step) {
  const { product } = world;
  const [random, { name }] = [seeded(`mend ${step.at}`), product.app.table];
  if (!mayLoseItems(world)) return;
  world.tell("the accounts' items are spoilt, and mended");
  for (const item of product.tables.itemsOf(name).values())
    if (isAccount(item)) await spoil(product.tables, name, item, random);
  const { data, ending } = await run(mendAccounts, product.context, {});
  world.require(!ending, "problems are left", JSON.stringify(data));
}
