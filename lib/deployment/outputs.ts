import type { Mode } from "../config/types.js";
import { SECRET_NAMES, SECRETS } from "./secrets.js";

// How a deployed stack is found and read. It imports no CDK, so the command line can use it.

export function stackName(mode: Mode): string {
  return `paidonce-${mode}`;
}

/** The outputs of a stack that the command line needs, less those that only AWS has or the runner's address gives. */
export const OUTPUT_KEYS = [
  "Mode",
  "TableName",
  "StoredFormat",
  "EventQueueUrl",
  "EventDeadLetterQueueUrl",
  "OutboxQueueUrl",
  "OutboxDeadLetterQueueUrl",
  ...SECRET_NAMES.map((name) => SECRETS[name].output),
] as const;

export type Outputs = Readonly<Record<(typeof OUTPUT_KEYS)[number], string>>;
