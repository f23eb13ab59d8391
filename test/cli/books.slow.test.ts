import { readFileSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { powertools } from "../../lib/aws/telemetry.js";
import { scratchFolder } from "../infra/scratch.js";
import { useShops } from "../operations/books/shop.js";
import { commandLine } from "../runner.js";
import { sale } from "../stories/cast.js";
import { configText, openShop } from "./operate-shop.js";

const [cli, { write }, newShop] = [commandLine(), scratchFolder(), useShops()];

/** The log of a deployment that is gone, as its logger wrote it. */
async function lostLog() {
  const old = await newShop("2025-06-02T00:00:00Z");
  await old.adjust("花子", "gift", 30, { reason: "gift" });
  await old.spend("花子", "job", 12);
  let text = "";
  const spy = vi.spyOn(process.stdout, "write").mockImplementation((line) => {
    text += line;
    return true;
  });
  const logger = powertools("paidonce-test");
  for (const { level, message, ...fields } of old.logs) logger.log(level, message, fields);
  spy.mockRestore();
  return text;
}

it("imports, reposts, reports and exports in the runner's time zone, with no configuration given", async () => {
  const shop = await openShop(cli, ["--config", write("shop.ts", configText('timeZone: "Asia/Tokyo"'))]);
  const bad = await shop.run("import", write("bad.csv", "account,unit,amount\nann,points,5\nbob,points,lots\n"));
  expect(bad).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/^1 problem. Nothing was imported.\nRow 3: /),
  });
  await shop.refuses(3, "does not exist", "import", "absent.csv");
  const file = write("opening.csv", "account;unit;amount;expires_at\nann;points;1.200;03.04.2099\n");
  expect((await shop.run("import", file, "--thousands", ".", "--date-order", "dmy")).stdout).toMatch(
    /points +1,200 +1,200, from 2099-04-03T00:00:00\+09:00/,
  );

  const log = write("ledger.log", await lostLog());
  expect(await shop.json("repost", "--from-logs", log)).toMatchObject({ reposted: { adjust: 1, spend: 1 } });
  await shop.play(sale({ metadata: { sku: "pack-100", account_id: "ann" }, currency: "jpy" }).completed);
  expect((await shop.run("report", "--month", "2025-06")).stdout).toBe(
    `From 2025-06-01T00:00:00+09:00 until 2025-07-01T00:00:00+09:00 (Asia/Tokyo)

Credits: points
  Opening balance    0
    adjustment      30
    spend          -12
  Closing balance   18
    of which paid    0
    of which free   18
`,
  );
  expect((await shop.run("report", "--since", "2025-07-01")).stdout).toContain(`Money: JPY
  Product   Payments   Taken  Refunded  Disputed  Voided     Net
  pack-100         1  ¥1,000        ¥0        ¥0      ¥0  ¥1,000
  Of the net, Stripe dates ¥1,000 outside this period, in 2025-06.
`);
  expect((await shop.json("export", "money")).data).toMatchObject([{ kind: "payment", amount: "1000" }]);

  const output = write("balances.csv", "");
  await shop.run("export", "balances", "--at", "2025-07-01", "--output", output);
  expect(readFileSync(output, "utf8")).toBe("\ufeffaccount,unit,balance,held\r\n花子,points,18,0\r\n");
  const { data } = await shop.json("export", "entries", "--account", "ann");
  expect(data.map(({ kind, amount }) => [kind, amount])).toEqual([
    ["adjustment", 1200],
    ["purchase", 100],
  ]);
});
