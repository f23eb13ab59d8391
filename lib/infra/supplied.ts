import { Annotations, ArnFormat, Aws, CfnRule, FeatureFlags, Fn, type IResource, Stack, Token } from "aws-cdk-lib";
import { CfnGlobalTable, type ITable } from "aws-cdk-lib/aws-dynamodb";
import { Alias, type IKey } from "aws-cdk-lib/aws-kms";
import type { Construct } from "constructs";
import type { Options } from "./props.js";

// Resources that the user supplies, which CloudFormation would accept and the functions could not use.

const ALIASES_CAN_GRANT = "@aws-cdk/aws-kms:applyImportedAliasPermissionsToPrincipal";

/** Gives the options with the key that an alias stands for. */
export function checkSupplied(scope: Construct, options: Options): Options {
  const { table, alarmTopic } = options;
  const encryptionKey = options.encryptionKey && keyBehind(options.encryptionKey, "encryptionKey");
  if (encryptionKey) demandHere(scope, "encryptionKey", encryptionKey, encryptionKey.keyArn, ["region"]);
  if (alarmTopic) demandHere(scope, "alarmTopic", alarmTopic, alarmTopic.topicArn, ["region"]);
  if (table) demandTableHere(scope, "table", table);
  if (table && isReplicated(table)) {
    Annotations.of(scope).addWarningV2(
      "paidonce:globalTable",
      "The table is a global table. Its conditions hold within one Region only, so two Regions that are both active " +
        "can each grant the same payment. Run paidonce in one Region at a time.",
    );
  }
  return { ...options, encryptionKey };
}

/** IAM does not know a key by its alias, so a right on the alias's ARN is no right at all. */
function keyBehind(key: IKey, field: string): IKey {
  if (key instanceof Alias) return keyBehind(key.aliasTargetKey, field);
  if (!("aliasName" in key) && !key.keyArn.includes(":alias/")) return key;
  throw new Error(
    `${field}: received a KMS alias, expected a key. The functions would have no right to use it, and every ` +
      "request would fail. Import the key with Key.fromKeyArn and its own ARN, or with Key.fromLookup.",
  );
}

/** The key that a table's users must be granted, if any. AWS's own for DynamoDB needs no grant. */
export function keyOfTable({ encryptionKey: key }: ITable, field: string): IKey | undefined {
  return key && !key.keyArn.endsWith(":alias/aws/dynamodb") ? keyBehind(key, `${field}.encryptionKey`) : undefined;
}

/** For a table that only the functions use. With a flag, CDK can grant them an imported alias, by a condition. */
export function keyOfHandlerTable(table: ITable, field: string): IKey | undefined {
  const key = table.encryptionKey;
  return key && "aliasName" in key && FeatureFlags.of(key).isEnabled(ALIASES_CAN_GRANT)
    ? key
    : keyOfTable(table, field);
}

/** The functions name a table, and do not say where it is. Nor can one transaction reach two Regions or accounts. */
export function demandTableHere(scope: Construct, field: string, table: ITable): void {
  demandHere(scope, field, table, table.tableArn, ["region", "account"]);
}

type Part = "region" | "account";

function demandHere(scope: Construct, field: string, resource: IResource, arn: string, parts: readonly Part[]): void {
  const stack = Stack.of(scope);
  // An imported table's `env` is that of the stack that imports it, whatever its ARN says.
  const inArn = stack.splitArn(arn, ArnFormat.NO_RESOURCE_NAME);
  for (const part of parts) {
    const theirs = [inArn[part], resource.env[part]].find((each) => each && !Token.isUnresolved(each));
    if (theirs === undefined || theirs === stack[part]) continue;
    const problem = `${field}: received a resource in the ${part} ${theirs}, expected one in the stack's own`;
    if (!Token.isUnresolved(stack[part])) throw new Error(`${problem}, ${stack[part]}.`);
    // This stack learns where it is only at the deploy. CloudFormation checks a rule before it changes anything.
    const assert = Fn.conditionEquals(part === "region" ? Aws.REGION : Aws.ACCOUNT_ID, theirs);
    const assertions = [{ assert, assertDescription: `${problem}.` }];
    new CfnRule(scope, `SamePlace${scope.node.children.length}`, { assertions });
  }
}

/** As far as CDK knows. `doctor` asks DynamoDB, and so also finds the replicas of a table that was imported. */
function isReplicated(table: ITable): boolean {
  const resource = table.node.defaultChild;
  if (resource instanceof CfnGlobalTable) return Stack.of(table).resolve(resource.replicas).length > 1;
  return table.node.children.some(({ node }) => node.id.startsWith("Replica"));
}
