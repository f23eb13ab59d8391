import * as dynamodb from "@aws-sdk/client-dynamodb";
import { type IndexDefinition, TABLE } from "../../aws/schema.js";
import type { CliContext } from "../connect.js";
import { awsInvocation } from "../hints.js";
import { orOk, problem, type Result, warning } from "../results.js";

// The stack does not manage a table that it is given, and a restore brings back neither TTL nor protection.

const TTL = TABLE.timeToLiveAttribute;

function indexFault(table: dynamodb.TableDescription, wanted: IndexDefinition): Result | false {
  const { name, include, partitionKey, sortKey } = wanted;
  const wantedKeys = [partitionKey, sortKey].map((key) => `${key.name} (${key.type})`).join(" and ");
  const create = `create the global index ${name} on ${wantedKeys}, projecting ${include.join(", ")}`;
  const index = table.GlobalSecondaryIndexes?.find(({ IndexName }) => IndexName === name);
  if (!index) return problem(`It has no index ${name}.`, create);
  const { KeySchema = [], IndexStatus, Projection: { ProjectionType, NonKeyAttributes = [] } = {} } = index;
  const types = new Map(table.AttributeDefinitions?.map((each) => [each.AttributeName, each.AttributeType]));
  const keys = KeySchema.map(({ AttributeName }) => `${AttributeName} (${types.get(AttributeName)})`).join(" and ");
  if (keys !== wantedKeys) return problem(`The index ${name} is on ${keys}.`, `delete it, and ${create}`);
  const lacking = ProjectionType === "ALL" ? "" : include.filter((each) => !NonKeyAttributes.includes(each)).join(", ");
  if (lacking) return problem(`The index ${name} does not project ${lacking}.`, `delete it, and ${create}`);
  const isUnready = IndexStatus === "CREATING" || IndexStatus === "DELETING";
  return isUnready && problem(`The index ${name} is ${IndexStatus}, and cannot be read.`, "wait, and run doctor again");
}

function timeToLiveFault(ttl: dynamodb.TimeToLiveDescription | undefined, enable: string): Result | false {
  if (!ttl?.TimeToLiveStatus?.startsWith("ENABL"))
    return problem("TTL is off, so events and the personal data in them are never deleted.", enable);
  const detail = `TTL is on ${ttl.AttributeName}, and not on ${TTL}, so it deletes the wrong items or none.`;
  return ttl.AttributeName !== TTL && problem(detail, `turn it off, and an hour later: ${enable}`);
}

function replicaFault({ Replicas = [], TableArn, MultiRegionConsistency }: dynamodb.TableDescription): Result | false {
  if (MultiRegionConsistency === "STRONG")
    return problem("It is a strongly consistent global table, which has no transactions.", "use another table");
  const others = Replicas.map(({ RegionName }) => RegionName).filter((each) => each !== TableArn?.split(":")[3]);
  const detail = `It is a global table, also in ${others.join(", ")}. Two active Regions can each grant the same payment.`;
  return others.length > 0 && warning(detail, "run paidonce in one Region at a time");
}

export async function checkTable({ table: { client, name: TableName }, place }: CliContext): Promise<Result[]> {
  const { Table: table = {} } = await client.send(new dynamodb.DescribeTableCommand({ TableName }));
  const { TimeToLiveDescription: ttl } = await client.send(new dynamodb.DescribeTimeToLiveCommand({ TableName }));
  const backups = await client.send(new dynamodb.DescribeContinuousBackupsCommand({ TableName }));
  const recovery = backups.ContinuousBackupsDescription?.PointInTimeRecoveryDescription?.PointInTimeRecoveryStatus;
  const update = (what: string): string =>
    awsInvocation(`dynamodb update-${what} --table-name ${TableName}`, place.connections.dynamo);
  const recover = update("continuous-backups --point-in-time-recovery-specification PointInTimeRecoveryEnabled=true");
  const protect = update("table --deletion-protection-enabled");
  const faults = [
    ...TABLE.indexes.map((index) => indexFault(table, index)),
    timeToLiveFault(ttl, update(`time-to-live --time-to-live-specification Enabled=true,AttributeName=${TTL}`)),
    replicaFault(table),
    recovery !== "ENABLED" && warning("Point-in-time recovery is off.", recover),
    !table.DeletionProtectionEnabled && warning("Deletion protection is off.", protect),
  ];
  return orOk(faults, `${TableName} has its indexes, TTL, backups and deletion protection.`);
}
