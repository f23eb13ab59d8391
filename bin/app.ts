import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { App, Validations } from "aws-cdk-lib";
import { AwsSolutionsChecks } from "cdk-nag";
import { createStack } from "../lib/infra/stack.js";

const app = new App();
Validations.of(app).addPlugins(new AwsSolutionsChecks(app));

/** A setting from cdk.json. With `-c`, the next deploy that forgot the flag would undo it, and nobody would be told. */
function saved<Value>(name: string): Value | undefined {
  const given = app.node.tryGetContext(name);
  if (given === undefined) return undefined;
  if (isDeepStrictEqual(given, JSON.parse(readFileSync("cdk.json", "utf8")).context?.[name])) return given;
  throw new Error(`Put "${name}": ${JSON.stringify(given)} under "context" in cdk.json, so that every deploy has it.`);
}

const listIn = <Item>(value: Item[] | string | undefined): Item[] | undefined =>
  typeof value === "string" ? ((value.match(/\w+/g) ?? []) as Item[]) : value;

try {
  // `paidOnce` is the construct, on which to grant what your handlers and jobs need.
  const { stack, paidOnce } = createStack(app, {
    configFile: saved("config"),
    // It chooses the stack, so a deploy that forgets it leaves this one alone.
    mode: app.node.tryGetContext("mode"),
    alarmEmail: saved("alarmEmail"),
    runbookUrl: saved("runbookUrl"),
    mutedAlarms: listIn(saved("mutedAlarms")),
  });
  Validations.of(paidOnce).acknowledge({
    id: "AwsSolutions-IAM5[Resource::*]",
    reason: "These take no resource: listing queues and log groups, reading Lambda's quota, X-Ray, and joining a VPC.",
  });
  Validations.of(stack).acknowledge(
    {
      id: "AwsSolutions-APIG4",
      reason:
        "Stripe cannot use an authorizer, so ingest checks its signature. The api function checks the bearer token " +
        "of /v1, and /health tells nothing but readiness.",
    },
    {
      id: "AwsSolutions-SMG4",
      reason:
        "Stripe issues two of the secrets and the app holds copies of the others, so Secrets Manager cannot rotate " +
        "them alone. They are rotated by hand, with no gap.",
    },
    {
      id: "AwsSolutions-L1",
      reason: "nodejs24.x is supported until April 2028, and is the runtime that CDK itself names NODEJS_LATEST.",
    },
  );
  // Some checks run only now, such as that each of the configuration's tables has been given.
  app.synth();
} catch (error) {
  // A mistake in the configuration needs its message, not a trace through CDK.
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
