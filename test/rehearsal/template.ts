import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { CreateTableCommand } from "@aws-sdk/client-dynamodb";
import { CreateQueueCommand, GetQueueAttributesCommand } from "@aws-sdk/client-sqs";

// As much of CloudFormation as the rehearsal needs.

const ROOT = join(import.meta.dirname, "../..");
const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
const PSEUDO = { "AWS::Partition": "aws", "AWS::Region": "us-east-1", "AWS::AccountId": "000000000000" };

export const arnOf = (service, name) => `arn:aws:${service}:us-east-1:000000000000:${name}`;

/** Runs the app as the CDK CLI does. */
export async function synthesize(folder, config) {
  const context = {
    ...JSON.parse(readFileSync(join(ROOT, "cdk.json"), "utf8")).context,
    config: resolve(ROOT, config),
  };
  writeFileSync(join(folder, "cdk.json"), JSON.stringify({ context }));
  const env = { ...process.env, CDK_OUTDIR: folder, CDK_CONTEXT_JSON: JSON.stringify(context) };
  await promisify(execFile)(process.execPath, ["--import", TSX, join(ROOT, "bin/app.ts")], { cwd: folder, env });
  return JSON.parse(readFileSync(join(folder, "paidonce-test.template.json"), "utf8"));
}

/** Creates the tables and queues. `all(type)` gives each resource's id and properties, with references resolved. */
export async function createResources({ Resources }, { dynamo, sqs }) {
  // Any other resource stands for itself by its logical id.
  const made = new Map(Object.entries(PSEUDO).map(([id, Ref]) => [id, { Ref }]));
  function resolve(value) {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(resolve);
    if (value["Fn::Join"]) return resolve(value["Fn::Join"][1]).join(value["Fn::Join"][0]);
    const [id, attribute] = value["Fn::GetAtt"] ?? [value.Ref, "Ref"];
    if (id) return made.has(id) ? made.get(id)[attribute] : id;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, resolve(inner)]));
  }
  const all = (type) =>
    Object.entries(Resources).flatMap(([id, { Type, Properties }]) =>
      Type === type ? { id, ...resolve(Properties) } : [],
    );

  for (const { id } of all("AWS::SecretsManager::Secret"))
    made.set(id, { Ref: arnOf("secretsmanager", `secret:${id}`) });
  for (const table of all("AWS::DynamoDB::Table")) made.set(table.id, await createTable(dynamo, table));
  // The dead-letter queues come first, since the others refer to them.
  for (const redrives of [false, true]) {
    const queues = all("AWS::SQS::Queue").filter((queue) => "RedrivePolicy" in queue === redrives);
    for (const queue of queues) made.set(queue.id, await createQueue(sqs, queue));
  }
  return { all, made };
}

async function createTable(client, { id, KeySchema, AttributeDefinitions, GlobalSecondaryIndexes, BillingMode }) {
  const input = { TableName: id, KeySchema, AttributeDefinitions, GlobalSecondaryIndexes, BillingMode };
  await client.send(new CreateTableCommand(input));
  return { Ref: id, Arn: arnOf("dynamodb", `table/${id}`) };
}

async function createQueue(client, { id, ...properties }) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const Attributes = Object.fromEntries(Object.entries(properties).map(([name, value]) => [name, text(value)]));
  const { QueueUrl } = await client.send(new CreateQueueCommand({ QueueName: `${id}.fifo`, Attributes }));
  const created = await client.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["QueueArn"] }));
  return { Ref: QueueUrl, Arn: created.Attributes.QueueArn };
}
