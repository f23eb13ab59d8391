import { Aws, RemovalPolicy, Stack } from "aws-cdk-lib";
import {
  type Attribute,
  AttributeType,
  BillingMode,
  ProjectionType,
  Table,
  TableEncryption,
} from "aws-cdk-lib/aws-dynamodb";
import { CfnParameter } from "aws-cdk-lib/aws-ssm";
import type { Construct } from "constructs";
import { type KeyAttribute, TABLE } from "../aws/schema.js";
import type { Options } from "./props.js";

const unnamedIn = new WeakMap<Stack, number>();

/**
 * A construct with a new id or place gets a new, empty table. CloudFormation makes what is new before it deletes what
 * is old, so a name that does not depend on the id is then taken, and the deploy rolls back.
 */
function renameGuard(scope: Construct, deploymentName: string | undefined): CfnParameter {
  const stack = Stack.of(scope);
  if (deploymentName === undefined) unnamedIn.set(stack, (unnamedIn.get(stack) ?? 0) + 1);
  const which = deploymentName?.replaceAll("/", ".") ?? unnamedIn.get(stack);
  return new CfnParameter(scope, "RenameGuard", {
    // CloudFormation's error quotes the name.
    name: `/paidonce/${Aws.STACK_NAME}/${which}/to-rename-or-move-the-construct-pass-it-its-table`,
    type: "String",
    value: scope.node.path,
  });
}

export function createTable(
  scope: Construct,
  { encryptionKey, deploymentName }: Pick<Options, "encryptionKey" | "deploymentName">,
): Table {
  // It has no fixed name, so a table that was left behind never blocks the next deploy.
  const table = new Table(scope, "Table", {
    partitionKey: attributeOf(TABLE.partitionKey),
    sortKey: attributeOf(TABLE.sortKey),
    timeToLiveAttribute: TABLE.timeToLiveAttribute,
    billingMode: BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    deletionProtection: true,
    // Not RETAIN_ON_UPDATE_OR_DELETE: the rollback of a first deploy would try to delete a protected table, and stick.
    removalPolicy: RemovalPolicy.RETAIN,
    ...(encryptionKey && { encryption: TableEncryption.CUSTOMER_MANAGED, encryptionKey }),
  });
  table.node.addDependency(renameGuard(scope, deploymentName));
  for (const index of TABLE.indexes) {
    table.addGlobalSecondaryIndex({
      indexName: index.name,
      partitionKey: attributeOf(index.partitionKey),
      sortKey: attributeOf(index.sortKey),
      projectionType: ProjectionType.INCLUDE,
      nonKeyAttributes: [...index.include],
    });
  }
  return table;
}

function attributeOf({ name, type }: KeyAttribute): Attribute {
  return { name, type: type === "S" ? AttributeType.STRING : AttributeType.NUMBER };
}
