import { Aws, CfnDeletionPolicy, Fn, RemovalPolicy, Stack } from "aws-cdk-lib";
import * as dynamodb from "aws-cdk-lib/aws-dynamodb";
import { CfnParameter } from "aws-cdk-lib/aws-ssm";
import type { Construct } from "constructs";
import { type KeyAttribute, TABLE } from "../aws/schema.js";
import type { Options } from "./props.js";

/** The last part of the stack's id. It is new at each creation, so what a destroy leaves never blocks the next deploy. */
export const stackCreation = (): string => Fn.select(2, Fn.split("/", Aws.STACK_ID));

const unnamedIn = new WeakMap<Stack, number>();

/** Tells a stack's deployments apart, and does not depend on their ids. */
function placeIn(stack: Stack, deploymentName: string | undefined): string {
  if (deploymentName === undefined) unnamedIn.set(stack, (unnamedIn.get(stack) ?? 0) + 1);
  return deploymentName?.replaceAll("/", ".") ?? `${unnamedIn.get(stack)}`;
}

/**
 * A construct would get a second, empty table if it were renamed or moved, or no longer given the `table` that took the
 * place of its own. This parameter's name is then taken, since it outlives its place in the stack, and the deploy rolls back.
 */
function secondTableGuard(scope: Construct, place: string): CfnParameter {
  const guard = new CfnParameter(scope, "SecondTableGuard", {
    // CloudFormation's error quotes the name.
    name: `/paidonce/${Aws.STACK_NAME}/${stackCreation()}/${place}/pass-the-construct-its-table-or-delete-this-to-start-empty`,
    type: "String",
    value: scope.node.path,
  });
  guard.cfnOptions.deletionPolicy = CfnDeletionPolicy.RETAIN_EXCEPT_ON_CREATE;
  guard.cfnOptions.updateReplacePolicy = CfnDeletionPolicy.DELETE;
  return guard;
}

/** The table that was given, or else a new one. */
export function tableFor(scope: Construct, { table: given, encryptionKey, deploymentName }: Options): dynamodb.ITable {
  const place = placeIn(Stack.of(scope), deploymentName);
  if (given) return given;
  // It has no fixed name, so a table that was left behind never blocks the next deploy.
  const table = new dynamodb.Table(scope, "Table", {
    partitionKey: attributeOf(TABLE.partitionKey),
    sortKey: attributeOf(TABLE.sortKey),
    timeToLiveAttribute: TABLE.timeToLiveAttribute,
    billingMode: dynamodb.BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    deletionProtection: true,
    // Not RETAIN_ON_UPDATE_OR_DELETE: the rollback of a first deploy would try to delete a protected table, and stick.
    removalPolicy: RemovalPolicy.RETAIN,
    ...(encryptionKey && { encryption: dynamodb.TableEncryption.CUSTOMER_MANAGED, encryptionKey }),
  });
  table.node.addDependency(secondTableGuard(scope, place));
  for (const index of TABLE.indexes) {
    table.addGlobalSecondaryIndex({
      indexName: index.name,
      partitionKey: attributeOf(index.partitionKey),
      sortKey: attributeOf(index.sortKey),
      projectionType: dynamodb.ProjectionType.INCLUDE,
      nonKeyAttributes: [...index.include],
    });
  }
  return table;
}

function attributeOf({ name, type }: KeyAttribute): dynamodb.Attribute {
  return { name, type: type === "S" ? dynamodb.AttributeType.STRING : dynamodb.AttributeType.NUMBER };
}
