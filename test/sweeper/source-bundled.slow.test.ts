import { PutSecretValueCommand } from "@aws-sdk/client-secrets-manager";
import { expect, it, onTestFinished } from "vitest";
import { secretsClient } from "../../lib/aws/clients.js";
import { pinDeployment } from "../../lib/aws/deployment.js";
import { eventQueue } from "../../lib/aws/schema.js";
import { settingsOf } from "../../lib/config/settings.js";
import { bundleFunctions } from "../../lib/deployment/bundle.js";
import { ingestSettings } from "../../lib/deployment/functions.js";
import { readEvent } from "../../lib/inbox/event-item.js";
import { loopbackEnvironment, startEngines } from "../../lib/local/engines.js";
import { hostFunction } from "../../lib/local/function-host.js";
import { signatureFor } from "../../lib/testing/stripe-events.js";
import { sale } from "../inbox/sale.js";
import { scratchFolder } from "../infra/scratch.js";
import { httpRequest, SECRET } from "../world.js";
import { serve, startEventList } from "./backfill-stripe.js";
import { HOUR_MS } from "./backfill-world.js";

const { folder, write } = scratchFolder();

// The local runner turns the check off, so only this runs the deployed functions with it on.
it("has the bundled sweeper read both of Stripe's lists, and the bundled ingest check senders", async () => {
  const config = { catalog: {}, sourceAddresses: { check: true, allow: ["192.0.2.0/24"] } };
  const settings = settingsOf(config);
  const configFile = write("checked.ts", `export default ${JSON.stringify(config)};`);
  const files = bundleFunctions({ configFile, outDir: folder });
  const engines = await startEngines();
  onTestFinished(() => engines.close());
  const table = await engines.createTable("bundled");
  await pinDeployment(table, settings, Date.now() - 2 * HOUR_MS);
  const { queue } = await engines.createQueue("bundled", eventQueue(settings));
  for (const [SecretId, SecretString] of Object.entries({ webhook: SECRET, key: "rk_test_tests" })) {
    await secretsClient(engines.connections.secrets).send(new PutSecretValueCommand({ SecretId, SecretString }));
  }
  const list = await startEventList();
  const missed = sale({}, { created: Math.floor((Date.now() - HOUR_MS) / 1000) });
  list.events.push(missed);

  const env = {
    ...loopbackEnvironment(engines.connections),
    STRIPE_API_BASE: list.url,
    PAIDONCE_NAME: "bundled",
    PAIDONCE_MODE: "test",
    PAIDONCE_STAGE: "test",
    PAIDONCE_TABLE: table.name,
    PAIDONCE_QUEUE_URL: queue.url,
    PAIDONCE_OUTBOX_QUEUE_URL: queue.url,
    PAIDONCE_INGEST_SETTINGS: ingestSettings(settings),
    PAIDONCE_ADDRESS_LIST_URL: await serve(() => [200, { WEBHOOKS: ["203.0.113.1", "203.0.113.2", "203.0.113.3"] }]),
    PAIDONCE_WEBHOOK_SECRET_ID: "webhook",
    PAIDONCE_STRIPE_KEY_ID: "key",
    PAIDONCE_STRIPE_CALLS_PER_SECOND: "20",
  };
  const lines = [];
  const start = async (name) => {
    const host = await hostFunction({
      name,
      file: files[name],
      timeoutSeconds: 50,
      env,
      onLine: (line) => lines.push(line),
    });
    onTestFinished(() => host.close());
    return host;
  };

  await (await start("sweeper")).invoke({});
  expect(await readEvent(table, missed.id)).toMatchObject({ source: "backfill" });

  const ingest = await start("ingest");
  const statuses = [];
  for (const sourceIp of ["203.0.113.2", "192.0.2.77", "198.51.100.7"]) {
    const body = JSON.stringify(sale());
    const request = httpRequest("POST", "/webhook", {
      body,
      headers: { "stripe-signature": signatureFor(body, SECRET) },
    });
    request.requestContext.http.sourceIp = sourceIp;
    statuses.push((await ingest.invoke(request)).statusCode);
  }
  expect(statuses).toEqual([200, 200, 403]);
  const published = () => lines.filter((line) => line.includes('"_aws"')).join();
  for (const name of ["Sweeps", "MissedEvents", "UnlistedSenders"])
    await expect.poll(published).toContain(`"${name}":1`);
});
