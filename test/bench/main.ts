import { readFileSync, writeFileSync } from "node:fs";
import { Command, Option } from "commander";
import { FULL, headline, isSound, measure, QUICK } from "./measure.js";
import { BOOKS, books, booksTable } from "./measures/books.js";
import { asMarkdown, asText, withTables } from "./print.js";
import { startRig } from "./rig/rig.js";
import { tablesOf } from "./tables.js";

const PAGE = new URL("../../docs/performance.md", import.meta.url);

const options = new Command("npm run bench --")
  .description("Measures paidonce beside a bare put and send, and beside the usual recipe, on local engines.")
  .option("--quick", "only the headline figures, from fewer samples")
  .addOption(
    new Option("--books [size]", "only report, export and import").choices(Object.keys(BOOKS)).conflicts("quick"),
  )
  .option("--json <file>", "also write the figures to a file")
  .option("--markdown", "print the tables in Markdown")
  .addOption(new Option("--docs", "also put the tables into docs/performance.md").conflicts("quick"))
  .parse()
  .opts();

process.env.AWS_EC2_METADATA_DISABLED = "true";
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const onStep = (name) => console.error(`${Math.round(process.uptime())} s: ${name}`);

async function pipelines() {
  const rig = await startRig();
  try {
    return await measure(rig, options.quick ? QUICK : FULL, onStep);
  } finally {
    await rig.close();
  }
}

const results = options.books ? undefined : await pipelines();
const runs = [];
for (const size of options.quick ? [] : BOOKS[options.books] ? [options.books] : Object.keys(BOOKS)) {
  onStep(`books, ${size}`);
  runs.push(await books(BOOKS[size]));
}

const tables = [...(results ? tablesOf(results) : []), ...(options.quick ? [] : [booksTable(runs)])];
for (const { rows } of tables) console.log(`\n${(options.markdown ? asMarkdown : asText)(rows)}`);
const figures = { ...(results && headline(results)), details: { ...results, books: runs } };
if (options.json) writeFileSync(options.json, `${JSON.stringify(figures, null, 2)}\n`);
if (options.docs) writeFileSync(PAGE, withTables(readFileSync(PAGE, "utf8"), tables));
if (results && !isSound(results)) {
  console.error("An effect was lost or doubled.");
  process.exitCode = 1;
}
