import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import * as v from "valibot";
import { csvOf, type Sheet } from "../../operations/books/csv.js";
import { exportSheet } from "../../operations/books/export.js";
import { SHEETS } from "../../operations/choices.js";
import { monthOrPeriod, name, oneOf, storedId, time } from "../../operations/inputs.js";
import { counted } from "../../operations/phrases.js";
import { pastTime, periodIn } from "../../operations/times.js";
import { taking } from "../operate/run.js";
import { CliError, note, printable, progress } from "../output.js";
import { fileError } from "./files.js";
import { withSmallHeap } from "./small-heap.js";

const INPUT = {
  ...{ what: oneOf(SHEETS), ...monthOrPeriod, at: time },
  ...{ account: v.optional(storedId), unit: v.optional(name), output: v.optional(v.string()) },
};

/** One document, as every `--json` is, but written as it comes. */
async function* jsonOf({ columns, pages }: Sheet): AsyncGenerator<string> {
  let before = "\n";
  yield '{"data": [';
  for await (const rows of pages) {
    const objects = rows.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index] ?? null])));
    yield before + objects.map((object) => printable(JSON.stringify(object))).join(",\n");
    before = ",\n";
  }
  yield "\n]}\n";
}

/** A file keeps users' text as it is. A terminal would obey some of it. */
async function* forTerminal(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  for await (const chunk of chunks) yield chunk.replace(/^\ufeff|\r(?=\n)/g, "").replace(/[^\n]+/g, printable);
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
  await pipeline(process.stdout.isTTY ? forTerminal(chunks) : chunks, process.stdout, { end: false }).catch((error) => {
    // `head` has seen enough.
    if (error.code !== "EPIPE") throw error;
  });
}

export const exportCsv = taking(INPUT, async (context, input) => {
  const { what: name, at, account, unit, output } = input;
  const rule = "Balances take --at or --month. Entries, money and purchases take --month, --since or --until.";
  if ((name === "balances" ? input.since : at) !== undefined) throw new CliError("usage", rule);
  const period = at === undefined ? periodIn(context, input) : { untilMs: pastTime(context, at, "at") };
  const { columns, pages } = exportSheet(context, name, { ...period, account, unit });
  let count = 0;
  async function* counting(): Sheet["pages"] {
    for await (const rows of pages) {
      count += rows.length;
      if (output !== undefined || !process.stdout.isTTY) progress(`${counted(count, "row")} so far`);
      yield rows;
    }
  }
  const chunks = (context.json ? jsonOf : csvOf)({ columns, pages: counting() });
  await withSmallHeap(() =>
    output === undefined ? show(chunks) : save(chunks, output).catch(fileError("write", output)),
  );
  if (output !== undefined || process.stderr.isTTY) note(`Wrote ${counted(count, "row")}.`);
});
