import { CloudFormationClient, DescribeStacksCommand, type Stack } from "@aws-sdk/client-cloudformation";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { CLIENT_LIMITS } from "../aws/clients.js";
import { OUTPUT_KEYS } from "../deployment/outputs.js";
import type { RunnerFile } from "../local/runner-file.js";
import type { DeploymentFlags } from "./flags.js";
import { withShell } from "./hints.js";
import { mfaCodes } from "./mfa.js";
import { CliError } from "./output.js";

/** Where a deployment's parts are, as a stack or a runner tells it. */
export interface Place extends RunnerFile {
  readonly name: string;
  readonly webhookUrl: string;
  readonly apiUrl: string;
  /** Whether the stack is protected from termination. A nested one goes by its parent, and does not say. */
  readonly isProtected?: boolean;
  /** How many of its functions can run at once, besides ingest and the API. A runner has no such limit. */
  readonly workers?: number;
}

const KEYS = [...OUTPUT_KEYS, "WebhookUrl", "ApiUrl", "WorkerConcurrency"] as const;

type Values = Record<(typeof KEYS)[number], string>;

/** Inside a construct, CDK puts the construct's path before an output's name, and a hash after it. */
const OUTPUT_NAME = new RegExp(`^(.*?)(${KEYS.join("|")})(?:[0-9A-F]{8})?$`);

export async function findStack(
  options: DeploymentFlags,
  stackName: string,
  configFile: string,
  earlier?: Place,
): Promise<Place> {
  const { profile, region: given } = withShell(options);
  // The earlier ones, since an MFA code is good once.
  const credentials =
    earlier?.connections.dynamo.credentials ?? defaultProvider({ profile, mfaCodeProvider: mfaCodes(options.mfaCode) });
  const client = new CloudFormationClient({ ...CLIENT_LIMITS, profile, credentials, ...(given && { region: given }) });
  const region = await client.config.region().catch((cause: Error) => {
    const problem = given ? `${given} is not an AWS region` : "No AWS region is set";
    const fix = "Give --region, or set AWS_REGION or the profile's region. For the local runner, give --local.";
    throw new CliError("usage", `${problem}. ${fix}`, { cause });
  });
  const stack = await describe(client, stackName, region);
  const outputs = chosen(deploymentsIn(stack), stack, options.deployment);
  // The same provider for every client, so that a role is assumed once.
  const connection = { region, profile, credentials: client.config.credentials };
  return {
    name: `${stackName} in ${region}`,
    outputs,
    connections: { dynamo: connection, sqs: connection, secrets: connection },
    webhookUrl: outputs.WebhookUrl,
    apiUrl: outputs.ApiUrl,
    isProtected: stack.ParentId ? undefined : stack.EnableTerminationProtection,
    workers: Number(outputs.WorkerConcurrency),
    configFile,
  };
}

async function describe(client: CloudFormationClient, StackName: string, region: string): Promise<Stack> {
  const answer = await client.send(new DescribeStacksCommand({ StackName })).catch((error: Error) => {
    if (error.name !== "ValidationError" || !error.message.includes("does not exist")) throw error;
  });
  const [stack] = answer?.Stacks ?? [];
  if (stack) return stack;
  const fix = "Deploy it, or check --mode, --stack, --region and --profile.";
  throw new CliError("not_found", `There is no stack ${StackName} in ${region}. ${fix}`);
}

export function deploymentsIn({ Outputs = [] }: Stack): [id: string, Values][] {
  const byId = new Map<string, Partial<Values>>();
  for (const { OutputKey = "", OutputValue } of Outputs) {
    const [, id = "", key] = OUTPUT_NAME.exec(OutputKey) ?? [];
    if (key) byId.set(id, { ...byId.get(id), [key]: OutputValue });
  }
  return [...byId].filter((entry): entry is [string, Values] => KEYS.every((key) => entry[1][key]));
}

function chosen(deployments: [string, Values][], stack: Stack, wanted: string | undefined): Values {
  // A logical id keeps only letters and digits.
  const plain = (id: string): string => id.replace(/[^a-z\d]/gi, "").toLowerCase();
  const matches = deployments.filter(([id]) => wanted === undefined || plain(id) === plain(wanted));
  const [first] = matches;
  if (first && matches.every(([, each]) => each.WebhookUrl === first[1].WebhookUrl)) return first[1];
  if (deployments.length === 0) {
    const problem = `The stack ${stack.StackName} (${stack.StackStatus}) does not have paidonce's outputs, or lacks some.`;
    throw new CliError("not_found", `${problem} Deploy this release, or check --stack.`);
  }
  const ids = deployments.map(([id]) => id).filter(Boolean);
  const fix = ids.length > 0 ? `Give --deployment ${ids.join(" or ")}.` : "Leave --deployment out.";
  if (first) throw new CliError("usage", `The stack ${stack.StackName} has several deployments. ${fix}`);
  throw new CliError("not_found", `The stack ${stack.StackName} has no deployment ${wanted}. ${fix}`);
}
