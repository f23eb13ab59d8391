import { readDeployment } from "../../aws/deployment.js";
import { billedHereSince } from "../../billing/subscriptions/unpaid.js";
import { consult } from "../../ledger/records.js";
import { ifPermitted } from "../../stripe/reads.js";
import { those } from "../change.js";
import type { OperatorContext } from "../context.js";
import { some } from "../phrases.js";
import { deployedRules } from "../rules.js";

const MAX_LISTED = 24;

/** A subscription's latest paid invoices that are not recorded as paid, oldest first. `notes` say what is left out. */
export async function missedInvoices(
  context: OperatorContext,
  subscription: string,
): Promise<{ ids: string[]; notes: string[] }> {
  const { table } = context;
  const [stripe, rules, deployment] = await Promise.all([
    context.stripe(),
    deployedRules(context),
    readDeployment(table),
  ]);
  const page = await ifPermitted(
    stripe(`list the invoices of ${subscription}`, (client) =>
      client.invoices.list({ subscription, status: "paid", limit: MAX_LISTED }),
    ),
  );
  const { missed, since } = await consult(table, (books) => ({
    missed: (page?.data ?? []).filter(({ id }) => !books.get("invoice", id)?.facts.paid),
    since: billedHereSince(books.get("subscription", subscription), rules, deployment?.installedAt ?? Date.now()),
  }));
  const older = missed.filter(({ status_transitions, created }) => (status_transitions?.paid_at ?? created) < since);
  const ids = missed.flatMap((each) => (older.includes(each) ? [] : each.id)).reverse();
  const notes = those(
    !page && "The API key may not read invoices, so none is looked for.",
    ids.length > 0 && `These paid invoices had not arrived: ${some(ids)}.`,
    older.length > 0 &&
      `A previous system may have granted ${some(older.map(({ id }) => id))}. Sync each by its own id if it has not.`,
    page?.has_more && `Only its latest ${MAX_LISTED} paid invoices are looked at.`,
  );
  return { ids, notes };
}
