import { Annotations } from "aws-cdk-lib";
import { Effect, PolicyStatement, type Role } from "aws-cdk-lib/aws-iam";
import type { FunctionProps } from "aws-cdk-lib/aws-lambda";
import type { FunctionName } from "../deployment/functions.js";
import type { Options } from "./props.js";

/** What Lambda needs of a function's role to attach it to a VPC. It asks for them on every resource. */
const ATTACHING = [
  "ec2:CreateNetworkInterface",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeSubnets",
  "ec2:DeleteNetworkInterface",
  "ec2:AssignPrivateIpAddresses",
  "ec2:UnassignPrivateIpAddresses",
];

/** The function's own props, if it is one of those that join the VPC. CDK adds no rights to a role that it is given. */
export function joinVpc(
  role: Role,
  name: FunctionName,
  { vpc, vpcSubnets, securityGroups, vpcFunctions = ["dispatcher"] }: Options,
): Pick<FunctionProps, "vpc" | "vpcSubnets" | "securityGroups"> {
  if (!vpc || !vpcFunctions.includes(name)) return {};
  role.addToPolicy(new PolicyStatement({ actions: ATTACHING, resources: ["*"] }));
  // Only calls from the function's code have this key, so Lambda keeps the rights and a job does not get them.
  const conditions = { ArnLike: { "lambda:SourceFunctionArn": "arn:*:lambda:*:*:function:*" } };
  role.addToPolicy(new PolicyStatement({ effect: Effect.DENY, actions: ATTACHING, resources: ["*"], conditions }));
  if (vpc.selectSubnets(vpcSubnets).subnets.some((subnet) => vpc.isolatedSubnets.includes(subnet))) {
    Annotations.of(role).addWarningV2(
      "paidonce:isolatedSubnets",
      `The ${name} function is in isolated subnets. It needs VPC endpoints for DynamoDB, SQS and Secrets Manager, ` +
        "and cannot reach Stripe or a destination on the internet.",
    );
  }
  return { vpc, vpcSubnets, securityGroups };
}
