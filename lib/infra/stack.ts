import { CfnOutput, Stack } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { loadSettings } from "../deployment/load-config.js";
import { stackName } from "../deployment/outputs.js";
import { PaidOnce } from "./paidonce.js";
import { optionsOf, type PaidOnceProps } from "./props.js";

/** A stack with one `PaidOnce`. It is named for its mode, so test and live never share a table. */
export function createStack(app: Construct, props: PaidOnceProps): { stack: Stack; paidOnce: PaidOnce } {
  const { configFile } = optionsOf(props, "the stack");
  const { mode } = loadSettings(configFile, props.mode);
  const name = stackName(mode);
  const stack = new Stack(app, name, {
    description: `paidonce, for Stripe's ${mode} mode`,
    terminationProtection: mode === "live",
  });
  const paidOnce = new PaidOnce(stack, "PaidOnce", { deploymentName: name, ...props });
  // Alone in its stack, it can have outputs with plain names.
  for (const child of paidOnce.node.children) if (child instanceof CfnOutput) child.overrideLogicalId(child.node.id);
  const setup = `npm run paidonce -- setup --mode ${mode} --region ${stack.region}`;
  new CfnOutput(stack, "NextStep", { value: `Connect Stripe to ${paidOnce.webhookUrl} with: ${setup}` });
  return { stack, paidOnce };
}
