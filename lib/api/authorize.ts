import { timingSafeEqual } from "node:crypto";
import { digest } from "../aws/keys.js";
import { RequestError } from "../config/request-error.js";
import type { HttpRequest } from "./http.js";
import { type Api, RIGHTS, type Right, type Route } from "./route.js";

/**
 * Under IAM, a role that may only spend calls the same routes below this path. A grant on the routes' own paths would
 * not hold it: IAM's `*` matches anything, so one for captures also matches `/v1/holds/x/release%3F/capture`, which
 * API Gateway cuts at the `?`. A path's start cannot be faked in that way.
 */
export const SPEND_PREFIX = "/spend";

/** The caller's right, and the path that the routes are matched on. */
export async function authorize(
  api: Pick<Api, "authorization" | "limitedTokens">,
  request: HttpRequest,
): Promise<{ right: Right; path: string }> {
  const { authorization, limitedTokens } = api;
  if (authorization === "iam") return signed(request);
  const given = /^Bearer +(\S+)$/i.exec(request.headers.authorization?.trim() ?? "")?.[1];
  const secrets = { full: authorization, ...limitedTokens };
  for (const right of given ? RIGHTS.toReversed() : []) {
    const tokens = (await secrets[right]?.()) ?? [];
    if (tokens.filter((token) => matches(given ?? "", token)).length > 0) return { right, path: request.rawPath };
  }
  const message = given
    ? "The bearer token is not this deployment's."
    : "Send the header `Authorization: Bearer <token>`.";
  throw new RequestError("unauthorized", message);
}

/** Digests are of one length, so the time taken shows neither a token's length nor how much of it matched. */
function matches(given: string, token: string): boolean {
  return timingSafeEqual(Buffer.from(digest(given)), Buffer.from(digest(token)));
}

/** A role that may only read is granted GET alone, so API Gateway has already held it to that. */
function signed({ routeKey, rawPath, requestContext }: HttpRequest): { right: Right; path: string } {
  // API Gateway has checked the signature, unless a path led here through the open /health route.
  if (!(requestContext as { authorizer?: { iam?: unknown } }).authorizer?.iam)
    throw new RequestError("unauthorized", "Sign the request with AWS credentials.");
  const prefixed = rawPath.startsWith(`${SPEND_PREFIX}/`);
  const right = prefixed || routeKey?.includes(` ${SPEND_PREFIX}/`) ? "spend" : "full";
  return { right, path: prefixed ? rawPath.slice(SPEND_PREFIX.length) : rawPath };
}

export function demandRight(right: Right, { method, path, right: needed }: Route): void {
  if (RIGHTS.indexOf(right) >= RIGHTS.indexOf(needed)) return;
  const may = right === "read" ? "only read" : "only read, spend and hold";
  const instead = needed === "spend" ? "the spend token or the full one" : "the full token, or grantInvoke under IAM";
  throw new RequestError("forbidden", `This caller may ${may}. ${method} ${path} needs ${instead}.`);
}
