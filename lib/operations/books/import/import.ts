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
import { counted, grouped, iso, some, timeText } from "../../phrases.js";
import { deployedRules } from "../../rules.js";
import { inBatches } from "../streams.js";
import { COLUMNS, renamedIn } from "./header.js";
import { type ImportPlan, planImport } from "./plan.js";
import { type Opening, SKIPS, type Work, wantedBy } from "./rows.js";
import { readSheet } from "./sheet.js";

function encodingIn(text: string): string | undefined {
  try {
    // Windows' name for it, which the standard lacks.
    return new TextDecoder(text.replace(/^cp932$/i, "shift_jis")).encoding;
  } catch {
    return undefined;
  }
}

const COLUMN_RULE = `Give a column and its heading, such as account="User ID", each once. The columns are ${COLUMNS.join(", ")}.`;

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

/** `expiring` is the part of the amount that expires. A unit that is not `configured` anywhere may be a slip. */
type UnitTotal = { amount: Exact; expiring: Exact; firstExpiry: string | null; configured: boolean };

function unitTotals(openings: readonly Opening[], { namedUnits }: Conventions): [string, UnitTotal][] {
  const total = (rows: readonly Opening[]): Exact =>
    exact(rows.reduce((sum, row) => sum + BigInt(row.request.amount), 0n));
  return [...groupedBy(openings, ({ request }) => request.unit)].map(([unit, rows]) => {
    const expiring = rows.filter(({ request }) => request.expiresAt !== undefined);
    const first = expiring.reduce((least, { request }) => Math.min(least, request.expiresAt ?? least), Infinity);
    const firstExpiry = expiring.length > 0 ? iso(first) : null;
    return [
      unit,
      { amount: total(rows), expiring: total(expiring), firstExpiry, configured: namedUnits.includes(unit) },
    ];
  });
}

/** An account's rows go together, each under its own key, so it may be cut off anywhere. */
async function carryOut(
  context: OperatorContext,
  terms: RequestOptions,
  { openings, links, knownLinks, skipped }: ImportPlan,
  { rate, signal }: Input<typeof INPUT>,
  report: Report,
): Promise<Work> {
  const { table, inbox, operator: by } = context;
  const detail = `${counted(openings.length, "balance")}, ${counted(links.length, "link")}`;
  if (openings.length + links.length > 0) await recordChange(context, { action: "import", detail });
  const done: Work = { openings: [], links: [], skipped, problems: [] };
  const [turn, total] = [pacer(rate), openings.length + links.length + knownLinks.length];
  let steps = 0;
  const step = async (work: () => Promise<unknown>, count = 1): Promise<void> => {
    for (let turns = 0; turns < count && !signal?.aborted; turns++) await turn();
    if (signal?.aborted) return;
    await work();
    steps += count;
    report(`Done ${grouped(steps)} of ${grouped(total)}`, steps / total);
  };
  const post = async (batch: readonly Opening[]): Promise<void> => {
    const requests = batch.map(({ request }) => ({ ...request, by }));
    for (const [at, result] of (await postRequests(table, requests, inbox.now(), terms)).entries()) {
      const opening = batch[at] as Opening;
      const refuse = (message: string): unknown => done.problems.push({ row: opening.row, message });
      if (result.outcome === "invalid") refuse(result.problem);
      else if (result.outcome === "key_reused") refuse("Its key was used for another change while this ran.");
      else if (result.repeat) skipped.add("alreadyPosted");
      else done.openings.push(opening);
    }
  };

  await inParallel(groupedBy(openings, ({ request }) => request.account).values(), async (own) => {
    for await (const batch of inBatches(own, MAX_SPENDS_PER_BATCH)) await step(() => post(batch), batch.length);
  });
  await inParallel(links, (link) =>
    step(() => linkCustomer(inbox, link.customer, link.account).then(() => done.links.push(link))),
  );
  // A run that was cut off may have stored a link, and not yet woken the purchases that waited for it.
  await inParallel(knownLinks, ({ customer, account }) => step(() => linkCustomer(inbox, customer, account)));
  return done;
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

  /** `refused`: nothing was changed. `stopped`: a part may be done, and another run does the rest. */
  function outcomeOf(outcome: "imported" | "previewed" | "refused" | "stopped", work: Work): Outcome {
    const { openings, links, skipped } = work;
    const problems = work.problems.sort((a, b) => a.row - b.row);
    const accounts = [...new Set([...openings.map(({ request }) => request), ...links].map(({ account }) => account))];
    const [units, posted, linked] = [unitTotals(openings, rules), openings.length, links.length];
    const data = {
      ...{ outcome, rows: rows.length, posted, linked, units: Object.fromEntries(units), accounts: accounts.sort() },
      ...Object.fromEntries(Object.keys(SKIPS).map((why) => [why, skipped.of(why)])),
      ...{ ignoredColumns, problems },
    };
    const faults = problems.map(({ row, message }) => `Row ${row}: ${message}`);
    const refusal = `${counted(faults.length, "problem")}. Nothing was imported.`;
    if (outcome === "refused") return { headline: refusal, notes: faults, data, ending: "usage" };

    const [post, link] = outcome === "previewed" ? ["Would post", "link"] : ["Posted", "linked"];
    const totals = units.map(([unit, { amount, expiring, firstExpiry, configured }]) => [
      configured ? unit : `${unit} (which the configuration lacks)`,
      grouped(amount),
      firstExpiry ? `${grouped(expiring)}, from ${timeText(Date.parse(firstExpiry), timeZone)}` : "none",
    ]);
    return {
      headline: `${post} ${counted(posted, "balance")} and ${link} ${counted(linked, "customer")}, for ${counted(accounts.length, "account")}.`,
      notes: those(
        ...Object.entries(SKIPS).map(
          ([why, text]) => skipped.of(why) > 0 && `Skipped ${counted(skipped.of(why), "row")} ${text}.`,
        ),
        renamed > 0 && `In ${counted(renamed, "row")}, the account is not the one that was exported.`,
        ignoredColumns.length > 0 && `Ignored ${counted(ignoredColumns.length, "column")}: ${some(ignoredColumns)}.`,
        outcome === "stopped" && "It stopped before the end. Run it again for the rest.",
      ).concat(faults),
      tables: [
        ...tableOf(["Unit", "Total", "Expiring"], totals),
        ...tableOf(["Account"], outcome === "previewed" ? accounts.map((id) => [id]) : []),
      ],
      data,
      ending: outcome === "stopped" && "failed",
    };
  }

  const problems = [...sheet.problems, ...plan.problems];
  if (problems.length > 0) return outcomeOf("refused", { ...plan, openings: [], links: [], problems });
  return {
    ...outcomeOf("previewed", plan),
    async apply(tell) {
      const done = await carryOut(context, terms, plan, input, tell);
      return outcomeOf(done.problems.length > 0 || input.signal?.aborted ? "stopped" : "imported", done);
    },
  };
});
