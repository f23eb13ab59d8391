import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PutSecretValueCommand } from "@aws-sdk/client-secrets-manager";
import { expect, it, onTestFinished } from "vitest";
import { secretsClient } from "../../lib/aws/clients.js";
import { readSecret } from "../../lib/aws/secrets.js";
import { startEngines } from "../../lib/local/engines.js";
import { scratchFolder } from "../infra/scratch.js";

const { folder } = scratchFolder();

it("keeps a new data folder out of git, and hides nothing in one that exists", async () => {
  for (const dataDir of [join(folder, "new"), folder]) await (await startEngines({ dataDir })).close();
  expect(readFileSync(join(folder, "new", ".gitignore"), "utf8")).toBe("*\n");
  expect(existsSync(join(folder, ".gitignore"))).toBe(false);
});

it("a secret has no value until one is put", async () => {
  const engines = await startEngines();
  onTestFinished(() => engines.close());
  const client = secretsClient(engines.connections.secrets);
  expect(await readSecret(client, "webhook")).toEqual([]);
  await client.send(new PutSecretValueCommand({ SecretId: "webhook", SecretString: "whsec_a,whsec_b" }));
  expect(await readSecret(client, "webhook")).toEqual(["whsec_a", "whsec_b"]);
  expect(await readSecret(client, "other")).toEqual([]);
});
