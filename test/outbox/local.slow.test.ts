import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { commandLine } from "../runner.js";
import { sale, startReceiver, status, until } from "./receiver.js";

const cli = commandLine();

const CONFIG = `export default {
  catalog: { "pack-100": { credits: { points: 100 } } },
  outboxRetryDelaysSeconds: [0],
  tables: { orders: { partitionKey: "id" } },
  handlers: {
    "purchase.paid": ({ data }) => [
      { type: "put", key: "order:" + data.purchaseId, table: "orders", item: { id: data.purchaseId } },
      { type: "job", key: "receipt:" + data.purchaseId, job: "receipt" },
    ],
  },
  jobs: {
    receipt: {
      timeoutSeconds: 20,
      async run(_, { idempotencyKey }) {
        const { MAIL_URL, AWS_ACCESS_KEY_ID, AWS_SESSION_TOKEN } = process.env;
        const body = JSON.stringify({ AWS_ACCESS_KEY_ID, AWS_SESSION_TOKEN });
        await fetch(MAIL_URL, { method: "POST", headers: { "webhook-id": idempotencyKey }, body });
      },
    },
  },
};`;

it("runs a job with the user's variables but not their AWS ones, and resumes it after a kill", async () => {
  const mail = await startReceiver(() => {});
  const config = join(cli.temp, "config.ts");
  writeFileSync(config, CONFIG);
  const flags = ["--config", config, "--data", join(cli.temp, "data")];
  const env = { MAIL_URL: mail.url, AWS_ACCESS_KEY_ID: "the-users-own", AWS_SESSION_TOKEN: "the-users-own" };

  const first = await cli.startRunner(flags, env);
  await first.deliver(sale());
  await until(() => expect(mail.seen).toHaveLength(1));
  await first.kill("SIGKILL");
  expect(JSON.parse(mail.seen[0].body)).toEqual({ AWS_ACCESS_KEY_ID: "local" });

  mail.answer = status(200);
  const second = await cli.startRunner(flags, env);
  await second.printed(/sent .*attempt 2/);
  expect(mail.seen.map(({ id }) => id)).toEqual([mail.seen[0].id, mail.seen[0].id]);
}, 120_000);

it("does not start with a notify secret that cannot sign", async () => {
  const { code, output } = await cli.run(["dev", "--port", "0"], { PAIDONCE_NOTIFY_SECRET: "whsec_not*base64" });
  expect(code).toBe(1);
  expect(output).toMatch(/PAIDONCE_NOTIFY_SECRET.*base64/);
  expect(output).not.toContain("not*base64");
});
