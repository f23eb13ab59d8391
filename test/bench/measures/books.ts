import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { BatchWriteCommand } from "@aws-sdk/lib-dynamodb";
import { buildSync } from "esbuild";
import { readyUrl, spawnCli } from "../../../lib/cli/child.js";
import { connect } from "../../../lib/cli/connect.js";
import { listingAttributes } from "../../../lib/ledger/account-item.js";
import { dataOf } from "../../../lib/ledger/records.js";
import { parsedData } from "../../../lib/migrations/packing.js";
import { inParallel } from "../../../lib/operations/bulk.js";
import { runnerClient } from "../../../lib/testing/runner-client.js";
import { allItems } from "../../../lib/testing/sandbox.js";
import { checkoutSession, stripeEvent } from "../../../lib/testing/stripe-events.js";
import { PEAK_KB } from "../rig/lambda.js";

const ENTRY = join(import.meta.dirname, "../../../bin/paidonce.ts");
const BUILT = join(import.meta.dirname, "../../../.paidonce/bench-cli");
const SECRETS = { STRIPE_WEBHOOK_SECRET: "whsec_bench", PAIDONCE_API_TOKEN: "token-of-the-benchmark" };
const PRINT_PEAK = `data:text/javascript,${encodeURIComponent(`process.on("exit", () => console.error(${PEAK_KB}))`)}`;
const SPENDS_PER_BUYER = 9;
const ITEMS_PER_WRITE = 25;

export const BOOKS = { tenth: { entries: 10_000, rows: 1000 }, full: { entries: 100_000, rows: 10_000 } };

/** All that one real buyer leaves in the table: a sale, its event, and some spends. Each id holds `MODEL`. */
async function modelBuyer(url, table) {
  const { STRIPE_WEBHOOK_SECRET: webhookSecret, PAIDONCE_API_TOKEN: apiToken } = SECRETS;
  const client = await runnerClient({ url, webhookSecret, apiToken });
  const metadata = { sku: "pack", account_id: "user_MODEL" };
  const session = checkoutSession({ id: "cs_MODEL", payment_intent: "pi_MODEL", metadata });
  const event = stripeEvent("checkout.session.completed", session, { id: "evt_MODEL" });
  await client.deliver(event);
  await client.settled(event.id);
  for (let spend = 0; spend < SPENDS_PER_BUYER; spend++) {
    const headers = { authorization: `Bearer ${apiToken}`, "idempotency-key": `job-${spend}` };
    const body = JSON.stringify({ unit: "points", amount: 10 });
    await fetch(`${url}/v1/accounts/-/spend?id=user_MODEL`, { method: "POST", headers, body });
  }
  return (await allItems(table)).filter(({ pk, sk }) => `${pk}${sk}`.includes("MODEL"));
}

async function copyBuyer(table, items, copies) {
  function* batches() {
    for (let copy = 0; copy < copies; copy++) {
      const named = (value) => JSON.parse(JSON.stringify(value).replaceAll("MODEL", `${copy}`));
      const renamed = ([name, value]) => {
        if (name === "data") return [name, dataOf(named(parsedData(value)))];
        return [name, value instanceof Uint8Array ? value : named(value)];
      };
      const listing = ({ pk, sk }) =>
        pk.startsWith("account#") && sk === "-" && listingAttributes(`user_${copy}`, Date.now());
      const puts = items.map((item) => ({
        PutRequest: { Item: { ...Object.fromEntries(Object.entries(item).map(renamed)), ...listing(item) } },
      }));
      while (puts.length > 0) yield puts.splice(0, ITEMS_PER_WRITE);
    }
  }
  await inParallel(batches(), (puts) =>
    table.client.send(new BatchWriteCommand({ RequestItems: { [table.name]: puts } })),
  );
}

/** Fills the table with buyers, from `user_0` on. Returns how many. */
export async function seed(entries, port, table) {
  const buyers = entries / (1 + SPENDS_PER_BUYER);
  await copyBuyer(table, await modelBuyer(`http://127.0.0.1:${port}`, table), buyers - 1);
  return buyers;
}

/** Half of the rows expire, and half link a customer. */
function openingBalances(rows) {
  const row = (n) => `old_${n},points,100,${n % 2 ? "2099-01-01" : ""},${n % 4 < 2 ? `cus_${n}` : ""}`;
  return ["account,unit,amount,expires_at,customer", ...Array.from({ length: rows }, (_, n) => row(n))].join("\n");
}

async function measureAt({ entries, rows }, folder, port, table) {
  const figures = {};
  const run = async (name, ...args) => {
    const started = performance.now();
    const argv = ["--import", PRINT_PEAK, join(BUILT, "paidonce.mjs"), ...args, "--port", port];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, argv, { maxBuffer: 1e8 });
    const peakMb = Number(stderr.trim().split("\n").at(-1)) / 1024;
    figures[name] = { seconds: (performance.now() - started) / 1000, peakMb };
    console.error(`  ${entries} entries, ${name}: ${figures[name].seconds.toFixed(1)} s, ${Math.round(peakMb)} MB`);
    return stdout;
  };
  const check = (what, found, expected) => {
    if (found !== expected) throw new Error(`${what}: found ${found}, and expected ${expected}.`);
  };
  const buyers = await seed(entries, port, table);

  const { units, money } = JSON.parse(await run("report", "report", "--since", "2020-01-01", "--json"));
  check("The closing balance", units.points.closing, buyers * 10);
  check("The payments", Object.values(money)[0].payments, buyers);
  const file = join(folder, "books.csv");
  for (const [what, count] of Object.entries({ entries, purchases: buyers, balances: buyers })) {
    await run(`export ${what}`, "export", what, "--output", file);
    check(`The rows of ${what}`, readFileSync(file, "utf8").split("\r\n").length - 2, count);
  }
  writeFileSync(file, openingBalances(rows));
  check("The rows posted", JSON.parse(await run("import", "import", file, "--json")).posted, rows);
  check("The rows posted twice", JSON.parse(await run("import, run again", "import", file, "--json")).posted, 0);
  return figures;
}

/** Lends `use` a local runner with an empty table. */
export async function withShop(rig, use) {
  const folder = mkdtempSync(join(tmpdir(), "paidonce-books-"));
  const config = join(folder, "shop.mjs");
  writeFileSync(config, 'export default { timeZone: "Asia/Tokyo", catalog: { pack: { credits: { points: 100 } } } };');
  const runner = spawnCli({ argv: ["--import", "tsx", ENTRY, "dev", "--port", "0", "--config", config], env: SECRETS });
  // Also if the part is given up on.
  rig.onClear(() => runner.kill("SIGTERM"));
  try {
    const { port } = new URL(await readyUrl(runner));
    const { table } = await connect({ local: true, port: Number(port) });
    return await use({ folder, port, table, runner });
  } finally {
    await runner.kill("SIGTERM");
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The commands of the books, compiled as they are installed, each in a process of its own, on a local runner. */
async function booksAt(rig, size) {
  const output = { outdir: BUILT, outExtension: { ".js": ".mjs" }, splitting: true, format: "esm" } as const;
  buildSync({ entryPoints: [ENTRY], bundle: true, packages: "external", platform: "node", ...output });
  return withShop(rig, async ({ folder, port, table }) => ({
    ...size,
    commands: await measureAt(size, folder, port, table),
  }));
}

export async function books(rig, { sizes }) {
  const runs = [];
  for (const size of sizes) runs.push(await booksAt(rig, BOOKS[size]));
  return runs;
}
