import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { readEdition } from "../../lib/ledger/closes.js";
import { postRequest } from "../../lib/ledger/requests.js";
import { scratchFolder } from "../infra/scratch.js";
import { commandLine } from "../runner.js";
import { sale } from "../stories/cast.js";
import { configText, openShop } from "./operate-shop.js";

const [cli, { write }] = [commandLine(), scratchFolder()];

it("imports, reports and exports in the runner's time zone, with no configuration given", async () => {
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

  const june = { account: "花子", unit: "points", reason: "a test" };
  for (const [kind, amount] of [
    ["adjust", 30],
    ["spend", -12],
  ])
    await postRequest(shop.context.table, { ...june, kind, amount, idempotencyKey: kind }, Date.parse("2025-06-02"));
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
  expect((await shop.run("report", "--since", "2025-07-01", "--recount")).stdout).toContain(`Unused paid credits: JPY
  Opening value      ¥0
    sold         ¥1,000
    returned         ¥0
    used             ¥0
    expired          ¥0
  Closing value  ¥1,000

Money: JPY
  Product   Payments   Taken  Refunded  Disputed  Voided     Net
  pack-100         1  ¥1,000        ¥0        ¥0      ¥0  ¥1,000
  Of the net, Stripe dates ¥1,000 outside this period, in 2025-06.
`);
  expect(await readEdition(shop.context.table)).not.toBe("first");
  expect((await shop.json("export", "money")).data).toMatchObject([{ kind: "payment", amount: "1000" }]);

  const output = write("balances.csv", "");
  await shop.run("export", "balances", "--at", "2025-07-01", "--output", output);
  expect(readFileSync(output, "utf8")).toMatch(
    /^\ufeffaccount,unit,balance,held,to_come,.*\r\n花子,points,18,0,0,free,.*\r\n$/,
  );
  const { data } = await shop.json("export", "entries", "--account", "ann");
  expect(data.map(({ kind, amount }) => [kind, amount])).toEqual([
    ["adjustment", 1200],
    ["purchase", 100],
  ]);
});
