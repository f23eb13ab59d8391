import { Token } from "aws-cdk-lib";
import type { IDomainName, ThrottleSettings } from "aws-cdk-lib/aws-apigatewayv2";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { ISecurityGroup, IVpc, SubnetSelection } from "aws-cdk-lib/aws-ec2";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import * as v from "valibot";
import { describeIssues, fields, isPlain, wholeNumber } from "../config/checks.js";
import type { Mode } from "../config/types.js";
import { FUNCTION_NAMES, type FunctionName } from "../deployment/functions.js";
import { ALARMS, type AlarmName } from "./alarms-list.js";

/** `token`: a bearer token, kept in Secrets Manager. `iam`: requests signed with AWS credentials. */
export type ApiAuthorization = "token" | "iam";

export interface PaidOnceProps {
  /**
   * The configuration module. It is checked at synth and bundled into the functions, so it has no top-level `await`,
   * and runs there without your files and variables.
   * @default "paidonce.config.ts", in the working directory
   */
  readonly configFile?: string;
  /**
   * The Stripe mode that this deployment serves. The table remembers it, so it cannot change later.
   * @default - the configuration's mode
   */
  readonly mode?: Mode;
  /**
   * Tells this deployment's metrics from another's, and names its HTTP API. Up to 128 letters, digits and `-_./`.
   * Give each of a stack's several constructs one before you remove or reorder any.
   * @default - the construct's path
   */
  readonly deploymentName?: string;
  /**
   * Events for one run of the consumer, from 1 to 10. Above 1, a failing event uses up the retries of those behind it.
   * @default 1
   */
  readonly batchSize?: number;
  /**
   * The most consumers at once, from 2 to 1000. Each takes about 10 events a second.
   * @default 2, which leaves room for ingest and the API in a new account, whose quota can be 10 functions at once
   */
  readonly maxConcurrency?: number;
  /**
   * The most dispatchers at once, from 2 to 1000. A destination or job that hangs occupies its `concurrency` plus one.
   * @default - one more than any single destination or job can occupy, so 4 as a rule
   */
  readonly maxDispatchers?: number;
  /**
   * The requests a second, and the burst, that each route takes before it answers 429. Each is from 1 to 100000,
   * and within the account's own quota.
   * @default { rateLimit: 500, burstLimit: 1000 }
   */
  readonly throttle?: ThrottleSettings;
  /**
   * How long the functions' logs and the access log are kept.
   * @default RetentionDays.THREE_MONTHS
   */
  readonly logRetention?: RetentionDays;
  /**
   * How callers of `/v1` prove who they are. `grantInvoke` lets in a role of this account, either way.
   * @default "token"
   */
  readonly apiAuthorization?: ApiAuthorization;
  /**
   * A key, and not an imported alias. Encrypts the table, the queues and the secrets. The logs and the alarm topic do not use it: they would need
   * statements in the key's own policy, and without those every alarm would be lost in silence.
   * That policy must let IAM grant the key's use, as KMS's default policy does.
   * @default - keys that AWS manages
   */
  readonly encryptionKey?: IKey;
  /**
   * A custom domain, at whose root the routes are served. Its certificate and DNS record are yours to make.
   * @default - API Gateway's own address
   */
  readonly domainName?: IDomainName;
  /**
   * The table of an earlier deployment, or one restored from its backup. The stack does not manage it, and a restored
   * one needs its TTL, point-in-time recovery and deletion protection turned on again. It must be in the stack's
   * account and Region. A strongly consistent global table has no transactions, so it cannot be used.
   * @default - a new table
   */
  readonly table?: ITable;
  /**
   * Gets the alarms, once the link in SNS's first mail has been followed.
   * @default - nobody is subscribed to `alarmTopic`
   */
  readonly alarmEmail?: string;
  /**
   * Where your team reads docs/runbook.md. Each alarm links to its section there.
   * @default "docs/runbook.md"
   */
  readonly runbookUrl?: string;
  /**
   * Whether to make the CloudWatch dashboard. An account's first three are free.
   * @default true
   */
  readonly dashboard?: boolean;
  /**
   * A topic of yours, in the stack's Region, for the alarms. Its policy, and its key's, must let CloudWatch publish.
   * @default - a new topic
   */
  readonly alarmTopic?: ITopic;
  /**
   * Alarms that notify nobody, such as `UnmatchedSubscriptions` where the Stripe account also sells other things.
   * @default - none
   */
  readonly mutedAlarms?: readonly AlarmName[];
  /**
   * Megabytes for each function that is named, from 128 to 10240. Its share of a processor grows with them.
   * @default - 256 for the sweeper, and 512 for the others
   */
  readonly memoryMb?: Partial<Record<FunctionName, number>>;
  /**
   * Keeps so many runs at once for each function that is named, and caps it there. So a worker's must be at least its
   * `maxConcurrency` or `maxDispatchers`. A new account refuses any.
   * @default - none is reserved
   */
  readonly reservedConcurrency?: Partial<Record<FunctionName, number>>;
  /**
   * Whether Lambda sends X-Ray a trace of a sample of each function's runs. The calls inside a run are not traced.
   * @default false
   */
  readonly tracing?: boolean;
  /**
   * Lets jobs reach what is private, such as a database. Its subnets need a way out, through a NAT gateway as a rule.
   * Without one, they need endpoints for DynamoDB, SQS and Secrets Manager, and cannot reach Stripe for top-ups.
   * Open the database with `functions.dispatcher.connections.allowToDefaultPort(database)`.
   * @default - no function is in a VPC
   */
  readonly vpc?: IVpc;
  /** @default - the private subnets of `vpc` */
  readonly vpcSubnets?: SubnetSelection;
  /** @default - one for each function in `vpc`, which allows all that goes out */
  readonly securityGroups?: readonly ISecurityGroup[];
  /**
   * The functions that join `vpc`.
   * @default ["dispatcher"], which runs jobs and sends notifications
   */
  readonly vpcFunctions?: readonly FunctionName[];
}

const construct = <Type>(allowed: string, attribute: string): v.GenericSchema<unknown, Type> =>
  v.custom<Type>((value) => typeof value === "object" && value !== null && attribute in value, allowed);

/** API Gateway's limit on the name of an API. */
export const MAX_NAME_LENGTH = 128;

const NAME = `1 to ${MAX_NAME_LENGTH} letters, digits and -_./`;
const EMAIL = "one e-mail address";
const PAGE = "an address of up to 500 characters, with no space and no #";
const DAYS = Object.values(RetentionDays).filter((days) => typeof days === "number");

/** A token, such as a parameter's value, is known only at the deploy. */
const isEmail = (text: string): boolean => Token.isUnresolved(text) || v.RFC_EMAIL_REGEX.test(text);

const listOf = <Name extends string>(names: readonly Name[]): v.GenericSchema<unknown, Name[]> =>
  v.array(v.picklist(names, `one of ${names.join(", ")}`), "a list of names");

function byFunction(min: number, max: number): v.GenericSchema<unknown, Partial<Record<FunctionName, number>>> {
  return v.optional(fields(v.entriesFromList(FUNCTION_NAMES, v.optional(wholeNumber(min, max)))), {});
}

const props = fields({
  configFile: v.optional(v.string("the path of a file"), "paidonce.config.ts"),
  // Checked with the configuration, whose mode it replaces.
  mode: v.optional(v.string('"test" or "live"')),
  deploymentName: v.optional(v.pipe(v.string(NAME), v.regex(/^[\w./-]+$/, NAME), v.maxLength(MAX_NAME_LENGTH, NAME))),
  batchSize: v.optional(wholeNumber(1, 10), 1),
  maxConcurrency: v.optional(wholeNumber(2, 1000), 2),
  maxDispatchers: v.optional(wholeNumber(2, 1000)),
  throttle: v.optional(
    fields({
      rateLimit: v.optional(wholeNumber(1, 100_000), 500),
      burstLimit: v.optional(wholeNumber(1, 100_000), 1000),
    }),
    {},
  ),
  logRetention: v.optional(v.picklist(DAYS, `a RetentionDays: ${DAYS.join(", ")}`), RetentionDays.THREE_MONTHS),
  apiAuthorization: v.optional(v.picklist(["token", "iam"], '"token" or "iam"'), "token"),
  encryptionKey: v.optional(construct<IKey>("a kms.IKey", "keyArn")),
  domainName: v.optional(construct<IDomainName>("an apigatewayv2.IDomainName", "regionalDomainName")),
  table: v.optional(construct<ITable>("a dynamodb.ITable", "tableArn")),
  alarmEmail: v.optional(v.pipe(v.string(EMAIL), v.trim(), v.check(isEmail, EMAIL))),
  runbookUrl: v.optional(v.pipe(v.string(PAGE), v.trim(), v.regex(/^[^\s#]{1,500}$/, PAGE)), "docs/runbook.md"),
  dashboard: v.optional(v.boolean("true or false"), true),
  alarmTopic: v.optional(construct<ITopic>("an sns.ITopic", "topicArn")),
  mutedAlarms: v.optional(listOf(Object.keys(ALARMS) as AlarmName[]), []),
  memoryMb: byFunction(128, 10_240),
  // Lambda takes 0, which stops the function.
  reservedConcurrency: byFunction(1, 100_000),
  tracing: v.optional(v.boolean("true or false"), false),
  vpc: v.optional(construct<IVpc>("an ec2.IVpc", "vpcId")),
  vpcSubnets: v.optional(v.custom<SubnetSelection>(isPlain, "an ec2.SubnetSelection")),
  securityGroups: v.optional(
    v.pipe(
      v.array(construct<ISecurityGroup>("an ec2.ISecurityGroup", "securityGroupId"), "a list of security groups"),
      v.minLength(1, "1 to 5 security groups"),
      v.maxLength(5, "1 to 5 security groups"),
    ),
  ),
  vpcFunctions: v.optional(v.pipe(listOf(FUNCTION_NAMES), v.minLength(1, "at least one function"))),
});

/** Checked props, with the defaults filled in. */
export type Options = v.InferOutput<typeof props>;

export function optionsOf(input: PaidOnceProps, path: string): Options {
  const result = v.safeParse(props, input);
  const problems = result.success ? withoutEffect(result.output) : describeIssues(result.issues, "props");
  if (result.success && problems.length === 0) return result.output;
  throw new Error([`The props of ${path} are not valid:`, ...problems].join("\n  "));
}

function withoutEffect(options: Options): string[] {
  const ofVpc = (["vpcSubnets", "securityGroups", "vpcFunctions"] as const).filter((prop) => options[prop]);
  return options.vpc ? [] : ofVpc.map((prop) => `${prop}: this has no effect without vpc`);
}
