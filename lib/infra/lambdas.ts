import { dirname } from "node:path";
import { Duration, RemovalPolicy } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import {
  ApplicationLogLevel,
  Architecture,
  Code,
  Function as LambdaFunction,
  LoggingFormat,
  Runtime,
  SystemLogLevel,
  Tracing,
} from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import type { Variable } from "../aws/environment.js";
import { FUNCTIONS, type FunctionName } from "../deployment/functions.js";
import { joinVpc } from "./network.js";
import { allow } from "./permissions.js";
import type { Options } from "./props.js";
import { keyOfTable } from "./supplied.js";

/** What a variable holds. A secret or a queue brings the right to read it, or to send to it. */
export type Binding = string | ISecret | IQueue;

const textOf = (bound: Binding): string =>
  typeof bound === "string" ? bound : "secretArn" in bound ? bound.secretArn : bound.queueUrl;

export interface LambdaProps extends Options {
  readonly bundleFile: string;
  readonly table: ITable;
  readonly bindings: Readonly<Record<Variable, Binding>>;
}

/** One of `FUNCTIONS`, with a log group and a role of its own. */
export function createLambda(parent: Construct, name: FunctionName, props: LambdaProps): LambdaFunction {
  const { description, timeoutSeconds, memoryMb, variables } = FUNCTIONS[name];
  const scope = new Construct(parent, name.charAt(0).toUpperCase() + name.slice(1));
  const logGroup = new LogGroup(scope, "Logs", {
    retention: props.logRetention,
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
  });
  // Lambda's default role may write to every log group in the account.
  const role = new Role(scope, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
  allow(role, "logs", ["CreateLogStream", "PutLogEvents"], logGroup.logGroupArn);
  grantData(role, name, props);

  return new LambdaFunction(scope, "Function", {
    description,
    code: Code.fromAsset(dirname(props.bundleFile)),
    handler: "index.handler",
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    timeout: Duration.seconds(timeoutSeconds),
    memorySize: props.memoryMb[name] ?? memoryMb,
    reservedConcurrentExecutions: props.reservedConcurrency[name],
    tracing: props.tracing ? Tracing.ACTIVE : undefined,
    ...joinVpc(role, name, props),
    environment: Object.fromEntries(variables.map((variable) => [variable, textOf(props.bindings[variable])])),
    logGroup,
    // Lambda's own three lines for each run would be a third of the logs' price. It still reports a run that fails.
    loggingFormat: LoggingFormat.JSON,
    systemLogLevelV2: SystemLogLevel.WARN,
    applicationLogLevelV2: ApplicationLogLevel.INFO,
    role,
  });
}

function grantData(role: Role, name: FunctionName, { table, bindings, encryptionKey }: LambdaProps): void {
  const { tableActions, indexes, variables } = FUNCTIONS[name];
  allow(role, "dynamodb", tableActions, table.tableArn);
  for (const index of indexes) allow(role, "dynamodb", ["Query"], `${table.tableArn}/index/${index}`);
  for (const bound of variables.map((variable) => bindings[variable]).filter((each) => typeof each !== "string")) {
    if ("secretArn" in bound) allow(role, "secretsmanager", ["GetSecretValue"], bound.secretArn);
    else allow(role, "sqs", ["SendMessage"], bound.queueArn);
  }
  // Sending to a queue takes both actions; the table and the secrets take only the first.
  encryptionKey?.grant(role, "kms:Decrypt", "kms:GenerateDataKey");
  const tableKey = keyOfTable(table, "table");
  if (tableKey !== encryptionKey) tableKey?.grant(role, "kms:Decrypt");
}
