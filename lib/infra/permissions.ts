import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";

/** Grants these actions and no others. CDK's own grants are wider: reading a table, for one, includes `Scan`. */
export function allow(
  grantee: IGrantable,
  service: string,
  names: readonly string[],
  arns: string | string[],
  conditions?: Record<string, Record<string, unknown>>,
): Grant {
  const actions = names.map((name) => `${service}:${name}`);
  return Grant.addToPrincipal({ grantee, actions, resourceArns: [arns].flat(), conditions });
}

export function combined(grants: readonly Grant[]): Grant {
  return grants.reduce((all, grant) => all.combine(grant));
}
