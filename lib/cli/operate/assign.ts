import { Books } from "../../billing/books.js";
import { type Assignment, requestAssignment } from "../../operations/requests.js";
import { CliError } from "../exit.js";
import { shellWord } from "../invocation.js";
import { printable, report } from "../output.js";
import { findTarget, type Target, type TargetOptions } from "../target.js";
import { idsOfKind, relatedTo } from "./related.js";
import { reportRequest } from "./request.js";
import { type PurchaseSummary, purchasesOf } from "./standing.js";
import { leadsFrom } from "./trail.js";

export interface AssignFlags extends TargetOptions, Pick<Assignment, "account" | "sku" | "quantity"> {
  readonly force?: boolean;
  readonly dryRun?: boolean;
}

interface Holder extends Pick<Assignment, "kind" | "id"> {
  /** Who has been given something for it. */
  readonly grantedTo: readonly string[];
  readonly purchase?: PurchaseSummary;
}

async function subscriptionHolder({ table }: Target, id: string): Promise<Holder | undefined> {
  const { records } = await relatedTo(table, [id], Infinity);
  const books = new Books(records);
  if (!idsOfKind(records, "subscription").includes(id)) return undefined;
  // Its past invoices move with it, and they may have granted to another account than it has today.
  const grants = idsOfKind(records, "invoice").map((invoiceId) => books.get("invoice", invoiceId)?.grant);
  const accounts = [books.get("subscription", id)?.access, ...grants].flatMap((given) => given?.account ?? []);
  return { kind: "subscription", id, grantedTo: [...new Set(accounts)] };
}

async function holderOf(target: Target, given: string): Promise<Holder | undefined> {
  for (const id of new Set([given, ...(await leadsFrom(target.table, given))])) {
    const subscription = await subscriptionHolder(target, id);
    if (subscription) return subscription;
    const [purchase] = await purchasesOf(target.table, [id]);
    if (!purchase) continue;
    const { kind, purchaseId, sessionId, subscriptionId, isGranted, account } = purchase;
    // A Session in subscription mode stands for all that it signed up for, and not for its first invoice alone.
    if (sessionId !== null && subscriptionId !== null) return subscriptionHolder(target, subscriptionId);
    if (kind === "session") return undefined;
    return { kind, id: purchaseId, grantedTo: isGranted && account ? [account] : [], purchase };
  }
  return undefined;
}

/** So that correcting the sku of three packs does not turn them into one. */
function statedQuantity({ id, purchase }: Holder): number {
  const named = purchase?.named;
  const stated = named ? named.map(({ quantity }) => quantity).join() || "1" : "";
  if (/^[1-9]\d{0,8}$/.test(stated.trim())) return Number(stated);
  throw new CliError("usage", `${id} does not say how many were bought in a way that can be used. Give --quantity.`);
}

function refusalOf(target: Target, { kind, id, grantedTo, purchase }: Holder, flags: AssignFlags): string | undefined {
  const { account, sku, force } = flags;
  if (sku !== undefined && kind !== "payment") {
    return `What the ${kind} ${id} gives comes from its prices, so --sku cannot change it. Add the price to the catalog, deploy, and replay its event.`;
  }
  if (kind === "invoice" && purchase?.subscriptionId === null) {
    return `The invoice ${id} belongs to no subscription, so it grants nothing. Assign the payment that paid it, with --sku.`;
  }
  if (force) return undefined;
  // As `show` suggests the command. Pasted as it is, it would grant to nobody, and tell the app so.
  if (account === "ACCOUNT" || sku === "SKU") return "Put the real account or sku in place of the word in capitals.";
  if (sku !== undefined && target.hasConfig && !target.settings().catalog.bySku.has(sku)) {
    const known = [...target.settings().catalog.bySku.keys()].slice(0, 20).join(", ");
    return `The catalog on this machine has no sku ${sku}. It has ${known || "none"}. If the deployed one has it, add --force.`;
  }
  const [item, ...others] = purchase?.items ?? [];
  const isSameProduct =
    item?.sku === sku && others.length === 0 && (flags.quantity ?? item?.quantity) === item?.quantity;
  const losers = grantedTo.filter((each) => (account ?? each) !== each || (sku !== undefined && !isSameProduct));
  if (losers.length > 0) {
    return `${id} has been granted to ${losers.join(" and ")}. This would take that back, even if it is spent, and grant anew. To do so, add --force.`;
  }
  return undefined;
}

export async function assign(id: string, flags: AssignFlags): Promise<void> {
  const { account, sku } = flags;
  if (flags.quantity !== undefined && sku === undefined) throw new CliError("usage", "--quantity needs --sku.");
  if (account === undefined && sku === undefined) throw new CliError("usage", "Give --account, --sku or both.");
  const target = await findTarget(flags);
  const holder = await holderOf(target, id);
  if (!holder) {
    const look = target.command(`show ${shellWord(id)}`);
    throw new CliError("not_found", `No purchase or subscription is recorded under ${id}. See why: ${look}`);
  }
  const refusal = refusalOf(target, holder, flags);
  if (refusal) throw new CliError("usage", refusal);

  const quantity = sku === undefined ? undefined : (flags.quantity ?? statedQuantity(holder));
  const assignment = { kind: holder.kind, id: holder.id, account, sku, quantity };
  if (!flags.dryRun) return reportRequest(target, flags, await requestAssignment(target.inbox, assignment));
  const given = [account && `the account ${account}`, sku && `${quantity} × ${sku}`].filter(Boolean).join(" and ");
  return report(flags, { dryRun: true, ...assignment }, () => [
    printable(`Would give the ${holder.kind} ${holder.id} ${given}.`),
  ]);
}
