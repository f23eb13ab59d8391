import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { csvOf, type Sheet } from "../../operations/books/csv.js";
import { type ExportFilter, exportSheet, type SheetName } from "../../operations/books/export.js";
import { connect } from "../connect.js";
import type { DeploymentFlags } from "../flags.js";
import { CliError, note, printable, progress } from "../output.js";
import { fileError, grouped, type PeriodFlags, periodIn } from "./shared.js";

interface ExportFlags extends DeploymentFlags, PeriodFlags, Pick<ExportFilter, "account" | "unit"> {
  readonly at?: number;
  readonly output?: string;
}

/** One document, as every `--json` is, but written as it comes. */
async function* jsonOf({ columns, pages }: Sheet): AsyncGenerator<string> {
  let before = "\n";
  yield '{"data": [';
  for await (const rows of pages) {
    if (rows.length === 0) continue;
    const objects = rows.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index] ?? null])));
    yield before + objects.map((object) => printable(JSON.stringify(object))).join(",\n");
    before = ",\n";
  }
  yield "\n]}\n";
}

/** A file keeps users' text as it is. A terminal would obey some of it. */
async function* forTerminal(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  for await (const chunk of chunks)
    yield chunk
      .replace(/^\ufeff/, "")
      .split(/\r?\n/)
      .map(printable)
      .join("\n");
}

/** The file appears only when it is whole, so that half an export cannot pass for the books. */
async function save(chunks: AsyncIterable<string>, file: string): Promise<void> {
  const partial = `${file}.${process.pid}.partial`;
  try {
    await pipeline(chunks, createWriteStream(partial));
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
}

async function show(chunks: AsyncIterable<string>): Promise<void> {
  try {
    await pipeline(process.stdout.isTTY ? forTerminal(chunks) : chunks, process.stdout, { end: false });
  } catch (error) {
    // `head` has seen enough.
    if ((error as NodeJS.ErrnoException).code !== "EPIPE") throw error;
  }
}

export async function exportCsv(name: SheetName, flags: ExportFlags): Promise<void> {
  const { at, account, unit, output } = flags;
  if (name === "balances" ? flags.since !== undefined : at !== undefined) {
    throw new CliError(
      "usage",
      "Balances take --at or --month. Entries and purchases take --month, --since or --until.",
    );
  }
  const context = await connect(flags);
  const period = at === undefined ? periodIn(flags, context.timeZone) : { untilMs: at };
  const { columns, pages } = exportSheet(context, name, { ...period, account, unit });
  let count = 0;
  async function* counted(): Sheet["pages"] {
    for await (const rows of pages) {
      count += rows.length;
      if (output !== undefined || !process.stdout.isTTY) progress(`Reading the table; ${grouped(count)} rows so far`);
      yield rows;
    }
  }
  const chunks = (flags.json ? jsonOf : csvOf)({ columns, pages: counted() });
  if (output === undefined) await show(chunks);
  else await save(chunks, output).catch(fileError("write", output));
  if (output !== undefined || process.stderr.isTTY) note(`Wrote ${grouped(count)} ${count === 1 ? "row" : "rows"}.`);
}
