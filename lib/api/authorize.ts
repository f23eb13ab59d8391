import { timingSafeEqual } from "node:crypto";
import { digest } from "../aws/keys.js";
import { HttpError, type HttpRequest } from "./http.js";
import type { Api, Route } from "./route.js";

/** Each includes those before it. */
const RIGHTS = ["read", "spend", "full"] as const;
export type Right = (typeof RIGHTS)[number];

/** The writes that the spend token may make. None of them can leave an account with more than it had. */
const SPEND_ROUTES = [
  "POST /v1/accounts/{id}/spend",
  "POST /v1/accounts/{id}/holds",
  "POST /v1/holds/{id}/capture",
  "POST /v1/holds/{id}/release",
];

/**
 * Under IAM, a role that may only spend calls the same routes below this path. A grant on the routes' own paths would
 * not hold it: IAM's `*` matches anything, so one for spends also matches `/v1/accounts/ann/adjust%3F/spend`, which
 * API Gateway cuts at the `?`. A path's start cannot be faked in that way.
 */
export const SPEND_PREFIX = "/spend";

/** A route that nobody has thought about needs the full token, unless it only reads. */
export function rightFor({ method, path }: Pick<Route, "method" | "path">): Right {
  if (method === "GET") return "read";
  return SPEND_ROUTES.includes(`${method} ${path}`) ? "spend" : "full";
}

export interface Authorized {
  readonly right: Right;
  /** With the path that the routes are matched on. */
  readonly request: HttpRequest;
}

export async function authorize(api: Api, request: HttpRequest): Promise<Authorized> {
  const { authorization, limitedTokens } = api;
  if (authorization === "iam") return signed(request);
  const given = /^Bearer +(\S+)$/i.exec(request.headers.authorization?.trim() ?? "")?.[1];
  const secrets = { full: authorization, ...limitedTokens };
  for (const right of given ? RIGHTS.toReversed() : []) {
    const tokens = (await secrets[right]?.()) ?? [];
    if (tokens.filter((token) => matches(given ?? "", token)).length > 0) return { right, request };
  }
  const message = given
    ? "The bearer token is not this deployment's."
    : "Send the header `Authorization: Bearer <token>`.";
  throw new HttpError(401, "unauthorized", message, { "www-authenticate": "Bearer" });
}

/** Digests are of one length, so the time taken shows neither a token's length nor how much of it matched. */
function matches(given: string, token: string): boolean {
  return timingSafeEqual(Buffer.from(digest(given)), Buffer.from(digest(token)));
}

/** A role that may only read is granted GET alone, so API Gateway has already held it to that. */
function signed(request: HttpRequest): Authorized {
  const { routeKey, rawPath, requestContext } = request;
  // API Gateway has checked the signature, unless a path led here through the open /health route.
  if (!(requestContext as { authorizer?: { iam?: unknown } }).authorizer?.iam)
    throw new HttpError(401, "unauthorized", "Sign the request with AWS credentials.");
  const prefixed = rawPath.startsWith(`${SPEND_PREFIX}/`);
  const right = prefixed || routeKey?.includes(` ${SPEND_PREFIX}/`) ? "spend" : "full";
  return { right, request: prefixed ? { ...request, rawPath: rawPath.slice(SPEND_PREFIX.length) } : request };
}

export function demandRight(right: Right, route: Pick<Route, "method" | "path">): void {
  const needed = rightFor(route);
  if (RIGHTS.indexOf(right) >= RIGHTS.indexOf(needed)) return;
  const may = right === "read" ? "only read" : "only read, spend and hold";
  const instead = needed === "spend" ? "the spend token or the full one" : "the full token, or grantInvoke under IAM";
  throw new HttpError(403, "forbidden", `This caller may ${may}. ${route.method} ${route.path} needs ${instead}.`);
}
