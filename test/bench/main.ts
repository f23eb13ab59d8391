import { readFileSync, writeFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { Command, Option } from "commander";
import { within } from "../../lib/aws/deadline.js";
import { faultsIn, PARTS } from "./measure.js";
import { asMarkdown, asText, withTables } from "./print.js";
import { startRig } from "./rig/rig.js";
import { tablesOf } from "./tables.js";
import { headline } from "./targets.js";

const pageOf = ({ name }) =>
  new URL(
    ["million", "spendPrice", "idle"].includes(name) ? "../../docs/how-it-works.md" : "../../CONTRIBUTING.md",
    import.meta.url,
  );
/** So that a part that hangs does not keep the rest from running. */
const PART_LIMIT_MS = 10 * 60_000;

const options = new Command("npm run bench --")
  .description("Measures paidonce beside a bare put and send, and beside the usual recipe, on local engines.")
  .option("--quick", "fewer samples, and only the parts that the keys need")
  .addOption(new Option("--only <parts...>", "run these parts alone").choices(Object.keys(PARTS)))
  .option("--json <file>", "also write the figures to a file")
  .option("--markdown", "print the tables in Markdown")
  .addOption(new Option("--docs", "also put the tables into CONTRIBUTING.md and the manual").conflicts("quick"))
  .parse()
  .opts();

process.env.AWS_EC2_METADATA_DISABLED = "true";
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const names = options.only ?? Object.keys(PARTS).filter((name) => !(options.quick && PARTS[name].long));
const machine = { cores: cpus().length, model: cpus()[0].model, node: process.version, load: loadavg()[0] };
const [results, failures] = [{ machine, sizes: {} }, new Set()];
const say = (text) => console.error(`${Math.round(process.uptime())} s: ${text}`);

/** After each part, so that a later failure loses nothing. */
function save() {
  const figures = { ...headline(results), details: results };
  if (options.json) writeFileSync(options.json, `${JSON.stringify(figures, null, 2)}\n`);
  for (const table of options.docs ? tablesOf(results) : []) {
    try {
      writeFileSync(pageOf(table), withTables(readFileSync(pageOf(table), "utf8"), [table]));
    } catch (error) {
      failures.add(error.message);
    }
  }
}

let rig: Awaited<ReturnType<typeof startRig>> | undefined;
for (const name of names) {
  say(name);
  rig ??= await startRig();
  try {
    results.sizes[name] = PARTS[name][options.quick ? "quick" : "full"];
    results[name] = await within(PART_LIMIT_MS, name, PARTS[name].run(rig, results.sizes[name]));
    await rig.clear();
    save();
  } catch (error) {
    console.error(error);
    failures.add(`The part ${name} failed. Run it again with --only ${name}.`);
    // The engines may be what failed.
    await rig.close();
    rig = undefined;
  }
}
await rig?.close();
say("done");

for (const { rows } of tablesOf(results)) console.log(`\n${(options.markdown ? asMarkdown : asText)(rows)}`);
for (const problem of [...failures, ...faultsIn(results)]) {
  console.error(problem);
  process.exitCode = 1;
}
