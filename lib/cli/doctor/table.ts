import {
  DescribeContinuousBackupsCommand,
  DescribeTableCommand,
  DescribeTimeToLiveCommand,
  type KeySchemaElement,
  type TableDescription,
  type TimeToLiveDescription,
} from "@aws-sdk/client-dynamodb";
import { type IndexDefinition, TABLE } from "../../aws/schema.js";
import type { CliContext } from "../connect.js";
import { awsInvocation } from "../hints.js";
import type { Finding } from "../output.js";

// The stack does not manage a table that it is given, and a restore brings back neither TTL nor protection.

const check = "table";
const problem = (detail: string, fix: string): Finding => ({ check, status: "problem", detail, fix });
const warning = (detail: string, fix: string): Finding => ({ check, status: "warning", detail, fix });

type Keys = Pick<IndexDefinition, "partitionKey" | "sortKey">;

function wantedKeys({ partitionKey, sortKey }: Keys): string {
  return [partitionKey, sortKey].map(({ name, type }) => `${name} (${type})`).join(" and ");
}

function keysOf({ AttributeDefinitions = [] }: TableDescription, schema: KeySchemaElement[] = []): string {
  const typeOf = (name?: string): unknown =>
    AttributeDefinitions.find((each) => each.AttributeName === name)?.AttributeType;
  return schema.map(({ AttributeName: name }) => `${name} (${typeOf(name)})`).join(" and ");
}

function checkIndex(table: TableDescription, wanted: IndexDefinition): Finding[] {
  const { name, include } = wanted;
  const index = table.GlobalSecondaryIndexes?.find(({ IndexName }) => IndexName === name);
  const create = `create the global index ${name} on ${wantedKeys(wanted)}, projecting ${include.join(", ")}`;
  if (!index) return [problem(`It has no index ${name}.`, create)];
  const keys = keysOf(table, index.KeySchema);
  if (keys !== wantedKeys(wanted)) return [problem(`The index ${name} is on ${keys}.`, `delete it, and ${create}`)];
  const { ProjectionType, NonKeyAttributes = [] } = index.Projection ?? {};
  const lacking = ProjectionType === "ALL" ? [] : include.filter((each) => !NonKeyAttributes.includes(each));
  if (lacking.length > 0)
    return [problem(`The index ${name} does not project ${lacking.join(", ")}.`, `delete it, and ${create}`)];
  if (index.IndexStatus !== "CREATING" && index.IndexStatus !== "DELETING") return [];
  return [problem(`The index ${name} is ${index.IndexStatus}, and cannot be read.`, "wait, and run doctor again")];
}

/** Spells a command of `aws dynamodb` on this table. */
type OnTable = (command: string) => string;

function checkTimeToLive(aws: OnTable, { TimeToLiveStatus, AttributeName }: TimeToLiveDescription = {}): Finding[] {
  const wanted = TABLE.timeToLiveAttribute;
  const enable = aws(`update-time-to-live --time-to-live-specification Enabled=true,AttributeName=${wanted}`);
  if (!TimeToLiveStatus?.startsWith("ENABL"))
    return [problem("TTL is off, so events and the personal data in them are never deleted.", enable)];
  if (AttributeName === wanted) return [];
  const detail = `TTL is on ${AttributeName}, and not on ${wanted}, so it deletes the wrong items or none.`;
  return [problem(detail, `turn it off, and an hour later: ${enable}`)];
}

function checkReplicas({ Replicas = [], TableArn, MultiRegionConsistency }: TableDescription): Finding[] {
  if (MultiRegionConsistency === "STRONG")
    return [problem("It is a strongly consistent global table, which has no transactions.", "use another table")];
  const others = Replicas.map(({ RegionName }) => RegionName).filter((each) => each !== TableArn?.split(":")[3]);
  if (others.length === 0) return [];
  const detail = `It is a global table, also in ${others.join(", ")}. Two active Regions can each grant the same payment.`;
  return [warning(detail, "run paidonce in one Region at a time")];
}

export async function checkTable({ table: { client, name }, place }: CliContext): Promise<Finding[]> {
  const aws: OnTable = (command) => awsInvocation(`dynamodb ${command} --table-name ${name}`, place.connections.dynamo);
  const [{ Table: table = {} }, { TimeToLiveDescription: ttl }, { ContinuousBackupsDescription: backups }] =
    await Promise.all([
      client.send(new DescribeTableCommand({ TableName: name })),
      client.send(new DescribeTimeToLiveCommand({ TableName: name })),
      client.send(new DescribeContinuousBackupsCommand({ TableName: name })),
    ]);
  const findings = [
    ...TABLE.indexes.flatMap((index) => checkIndex(table, index)),
    ...checkTimeToLive(aws, ttl),
    ...checkReplicas(table),
  ];
  if (backups?.PointInTimeRecoveryDescription?.PointInTimeRecoveryStatus !== "ENABLED") {
    const fix = aws("update-continuous-backups --point-in-time-recovery-specification PointInTimeRecoveryEnabled=true");
    findings.push(warning("Point-in-time recovery is off.", fix));
  }
  if (!table.DeletionProtectionEnabled) {
    const fix = aws("update-table --deletion-protection-enabled");
    findings.push(warning("Deletion protection is off.", fix));
  }
  if (findings.length > 0) return findings;
  return [{ check, status: "ok", detail: `${name} has its indexes, TTL, backups and deletion protection.` }];
}
