import { applyReprice, planReprice } from "../../lib/operations/correct/reprice/reprice.js";
import { applyVoid, planVoid } from "../../lib/operations/correct/void.js";
import { Refusal } from "../../lib/operations/refusal.js";
import { audit } from "../../lib/operations/verify/audit/audit.js";

// The operator's commands, through the same functions as the command line. One that is refused does nothing.

export function contextOf({ app }) {
  const stripe = async () => (await app.stripe()) ?? Promise.reject(new Error("No API key is stored."));
  return { operator: "kim", table: app.table, inbox: app, stripe };
}

const unlessRefused = (plan) => plan.catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));

export async function reprice(product, query) {
  const plan = await unlessRefused(planReprice(contextOf(product), query));
  if (plan) await applyReprice(contextOf(product), plan, { rate: Infinity });
  await product.drain();
}

export async function voidPurchase(product, id, undo) {
  const plan = await unlessRefused(planVoid(contextOf(product), id, { undo }));
  if (plan && !plan.isRepeat) await applyVoid(contextOf(product), plan, "a test");
  await product.drain();
}

export async function auditProblems({ app: { table, settings } }) {
  const problems = [];
  const counts = { accounts: 0, entries: 0, records: 0, busy: 0 };
  for await (const problem of audit({ table, rules: settings, counts })) problems.push(problem);
  return problems;
}
