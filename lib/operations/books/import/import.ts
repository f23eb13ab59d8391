import { Readable } from "node:stream";
import * as v from "valibot";
import { linkCustomer } from "../../../apply/link.js";
import type { Conventions } from "../../../config/conventions.js";
import { MAX_SPENDS_PER_BATCH } from "../../../config/limits.js";
import type { RequestOptions } from "../../../ledger/request-keys.js";
import { postRequests } from "../../../ledger/requests.js";
import { type Exact, exact, groupedBy, inParallel, pacer } from "../../bulk.js";
import { change, type Outcome, tableOf, those } from "../../change.js";
import { RATES } from "../../choices.js";
import type { OperatorContext, Report } from "../../context.js";
import { type Input, parsed, rate, signal } from "../../inputs.js";
import { recordChange } from "../../journal.js";
import { counted, grouped, iso, timeText } from "../../phrases.js";
import { deployedRules } from "../../rules.js";
import { COLUMNS, renamedIn } from "./header.js";
import { type ImportPlan, inChunks, planImport } from "./plan.js";
import { type Opening, wantedBy } from "./rows.js";
import { type ImportProblem, readSheet } from "./sheet.js";

function encodingIn(text: string): string | undefined {
  try {
    // Windows' name for it, which the standard lacks.
    return new TextDecoder(text.replace(/^cp932$/i, "shift_jis")).encoding;
  } catch {
    return undefined;
  }
}

const COLUMN_RULE = `Give a column and its heading, such as account="User ID", each once. The columns are ${COLUMNS.join(", ")}.`;
const MAX_COLUMNS_NAMED = 20;

const INPUT = {
  bytes: v.union([v.instance(Readable), v.custom<Buffer>(Buffer.isBuffer)]),
  ...{ size: v.optional(v.number()), rate: rate(RATES.import), signal },
  column: v.optional(
    v.pipe(
      v.array(v.string()),
      v.transform((texts) => renamedIn(texts)),
      v.check((renamed) => renamed !== undefined, COLUMN_RULE),
    ),
  ),
  encoding: v.optional(parsed(encodingIn, "Give a name such as utf-8, shift_jis, windows-1252 or utf-16le.")),
  thousands: v.optional(v.picklist([",", "."])),
  dateOrder: v.optional(v.picklist(["dmy", "mdy"])),
};

interface Changes {
  readonly openings: Opening[];
  readonly links: ImportPlan["newLinks"];
  /** Rows that another run posted after this one had looked. */
  overtaken: number;
  readonly problems: ImportProblem[];
}

/** `expiring` is the part of the amount that expires. A unit that is not `configured` anywhere may be a slip. */
function unitTotals(openings: readonly Opening[], { namedUnits }: Conventions) {
  const total = (rows: readonly Opening[]): Exact =>
    exact(rows.reduce((sum, row) => sum + BigInt(row.request.amount), 0n));
  const totals = [...groupedBy(openings, ({ request }) => request.unit)].map(([unit, rows]) => {
    const expiring = rows.filter(({ request }) => request.expiresAt !== undefined);
    const first = expiring.reduce((least, { request }) => Math.min(least, request.expiresAt ?? least), Infinity);
    const firstExpiry = expiring.length > 0 ? iso(first) : null;
    const configured = namedUnits.includes(unit);
    return [unit, { amount: total(rows), expiring: total(expiring), firstExpiry, configured }] as const;
  });
  return totals.sort(([a], [b]) => (a < b ? -1 : 1));
}

/** An account's rows go together, each under its own key, so it may be cut off anywhere. */
async function carryOut(
  context: OperatorContext,
  terms: RequestOptions,
  plan: ImportPlan,
  { rate, signal }: Input<typeof INPUT>,
  report: Report,
): Promise<Changes> {
  const { table, inbox, operator: by } = context;
  const changes: Changes = { openings: [], links: [], overtaken: 0, problems: [] };
  const rows = [...plan.openings.values()].flat().length;
  const total = rows + plan.newLinks.length + plan.knownLinks.length;
  if (rows + plan.newLinks.length > 0) {
    const detail = `${counted(rows, "balance")}, ${counted(plan.newLinks.length, "link")}`;
    await recordChange(context, { action: "import", detail });
  }
  const turn = pacer(rate);
  let done = 0;
  const step = async (work: () => Promise<unknown>, count = 1): Promise<void> => {
    for (let turns = 0; turns < count && !signal?.aborted; turns++) await turn();
    if (signal?.aborted) return;
    await work();
    done += count;
    report(`Done ${grouped(done)} of ${grouped(total)}`, done / total);
  };
  const post = async (openings: readonly Opening[]): Promise<void> => {
    const requests = openings.map(({ request }) => ({ ...request, by }));
    for (const [at, result] of (await postRequests(table, requests, inbox.now(), terms)).entries()) {
      const opening = openings[at] as Opening;
      const refuse = (message: string): unknown => changes.problems.push({ row: opening.row, message });
      if (result.outcome === "invalid") refuse(result.problem);
      else if (result.outcome === "key_reused") refuse("Its key was used for another change while this ran.");
      else if (result.repeat) changes.overtaken++;
      else changes.openings.push(opening);
    }
  };

  await inParallel(plan.openings.values(), async (openings) => {
    for (const batch of inChunks(openings, MAX_SPENDS_PER_BATCH)) await step(() => post(batch), batch.length);
  });
  await inParallel(plan.newLinks, (link) =>
    step(() => linkCustomer(inbox, link.customer, link.account).then(() => changes.links.push(link))),
  );
  // A run that was cut off may have stored a link, and not yet woken the purchases that waited for it.
  await inParallel(plan.knownLinks, ({ customer, account }) => step(() => linkCustomer(inbox, customer, account)));
  return changes;
}

/** Opening balances and customer links, from CSV. It checks all of the file first, and one bad row stops it all. */
export const importFile = change(INPUT, async (context, input, report) => {
  const { timeZone } = context;
  const rules = await deployedRules(context);
  const terms = { rules, graceMs: rules.renewalGraceHours * 3_600_000 };
  report("Checking the file");
  const { rows, ignoredColumns, ...sheet } = await readSheet(input.bytes, input);
  const wanted = wantedBy(rows, { ...rules, timeZone, thousands: input.thousands, dateOrder: input.dateOrder });
  const plan = await planImport(context, terms, wanted);
  const renamed = rows.filter(({ origin, isIntact }) => origin && !isIntact).length;
  const left = [...plan.openings.values()].flat();

  /** `refused`: nothing was changed. `stopped`: a part may be done, and another run does the rest. */
  const outcomeOf = (outcome: "imported" | "previewed" | "refused" | "stopped", changes: Changes): Outcome => {
    const { openings, links, overtaken } = changes;
    const problems = changes.problems.sort((a, b) => (a.row ?? 0) - (b.row ?? 0));
    const accounts = [...new Set([...openings.map(({ request }) => request), ...links].map(({ account }) => account))];
    const [units, alreadyPosted] = [unitTotals(openings, rules), plan.skipped.alreadyPosted + overtaken];
    const counts = { posted: openings.length, linked: links.length, alreadyLinked: plan.knownLinks.length };
    const data = {
      ...{
        outcome,
        rows: rows.length,
        ...counts,
        ...plan.skipped,
        alreadyPosted,
        zeros: wanted.zeros,
        halves: wanted.halves,
      },
      ...{ units: Object.fromEntries(units), accounts: accounts.sort(), ignoredColumns, problems },
    };
    const faults = problems.map(({ row, message }) => (row ? `Row ${row}: ${message}` : message));
    if (outcome === "refused") {
      return {
        headline: `${counted(faults.length, "problem")}. Nothing was imported.`,
        notes: faults,
        data,
        ending: "usage",
      };
    }
    const [post, link] = outcome === "previewed" ? ["Would post", "link"] : ["Posted", "linked"];
    const done = `${post} ${counted(counts.posted, "balance")} and ${link} ${counted(counts.linked, "customer")}`;
    const { exportedHere, freeMonths, monthsToSync } = plan.skipped;
    const skipped = those(
      alreadyPosted > 0 && `${counted(alreadyPosted, "balance")} posted before`,
      counts.alreadyLinked > 0 && `${counted(counts.alreadyLinked, "customer")} linked before`,
      freeMonths > 0 && `${counted(freeMonths, "free month")} given here already`,
      wanted.zeros > 0 && `${counted(wanted.zeros, "balance")} of zero`,
      wanted.halves > 0 && `${counted(wanted.halves, "row")} with only an account or only a customer`,
    );
    const unnamed = ignoredColumns.length - MAX_COLUMNS_NAMED;
    const ignored = those(...ignoredColumns.slice(0, MAX_COLUMNS_NAMED), unnamed > 0 && `and ${unnamed} more`);
    const totals = units.map(([unit, { amount, expiring, firstExpiry, configured }]) => [
      configured ? unit : `${unit} (which the configuration lacks)`,
      grouped(amount),
      firstExpiry ? `${grouped(expiring)}, from ${timeText(Date.parse(firstExpiry), timeZone)}` : "none",
    ]);
    return {
      headline: `${done}, for ${counted(accounts.length, "account")}.`,
      notes: those(
        skipped.length > 0 && `Skipped ${skipped.join(", ")}.`,
        exportedHere > 0 &&
          `Skipped ${counted(exportedHere, "row")} exported from these very accounts, edited or not. To change a balance, adjust it.`,
        monthsToSync > 0 &&
          `Skipped ${counted(monthsToSync, "month")} after grantsFrom. They come when you adopt the subscriptions.`,
        renamed > 0 && `In ${counted(renamed, "row")}, the account is not the one that was exported.`,
        ignored.length > 0 && `Ignored these columns: ${ignored.join(", ")}.`,
        outcome === "stopped" && "It stopped before the end. Run it again for the rest.",
      ).concat(faults),
      tables: [
        ...tableOf(["Unit", "Total", "Expiring"], totals),
        ...tableOf(["Account"], outcome === "previewed" ? accounts.map((id) => [id]) : []),
      ],
      data,
      ending: outcome === "stopped" && "failed",
    };
  };

  const problems = [...sheet.problems, ...wanted.problems, ...plan.problems];
  if (problems.length > 0) return outcomeOf("refused", { openings: [], links: [], overtaken: 0, problems });
  return {
    ...outcomeOf("previewed", { openings: left, links: plan.newLinks, overtaken: 0, problems }),
    async apply(tell) {
      const changes = await carryOut(context, terms, plan, input, tell);
      return outcomeOf(changes.problems.length > 0 || input.signal?.aborted ? "stopped" : "imported", changes);
    },
  };
});
