import { type Right, rightFor } from "../api/authorize.js";
import type { Route } from "../api/route.js";

const bearer = (description: string): object => ({ type: "http", scheme: "bearer", description });

export const SECURITY_SCHEMES = {
  fullToken: bearer("May call every route."),
  spendToken: bearer("May read, spend and hold."),
  readToken: bearer("May only read."),
  iam: {
    type: "apiKey",
    in: "header",
    name: "Authorization",
    description:
      'With `apiAuthorization: "iam"`, a Signature Version 4 for `execute-api` takes the place of any token.',
    "x-amazon-apigateway-authtype": "awsSigv4",
  },
};

const TOKENS_WITH: Readonly<Record<Right, readonly (keyof typeof SECURITY_SCHEMES)[]>> = {
  read: ["fullToken", "spendToken", "readToken"],
  spend: ["fullToken", "spendToken"],
  full: ["fullToken"],
};

/** Any one of them is enough. */
export function securityOf(route: Route): object[] {
  return [...TOKENS_WITH[rightFor(route)], "iam"].map((scheme) => ({ [scheme]: [] }));
}
