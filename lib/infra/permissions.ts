import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";

/** Grants these actions and no others. CDK's own grants are wider: reading a table, for one, includes `Scan`. */
export function allow(grantee: IGrantable, service: string, actions: readonly string[], arn: string): Grant {
  return Grant.addToPrincipal({
    grantee,
    actions: actions.map((action) => `${service}:${action}`),
    resourceArns: [arn],
  });
}

export function combined(grants: readonly Grant[]): Grant {
  return grants.reduce((all, grant) => all.combine(grant));
}
