import { errorFields } from "../aws/telemetry.js";
import { userId } from "../config/checks.js";
import { ACCOUNT_ROUTES } from "./accounts.js";
import { authorize } from "./authorize.js";
import { EVENT_ROUTES } from "./events.js";
import { HttpError, type HttpRequest, type HttpResponse, invalid, json, refusal, unavailable } from "./http.js";
import { KEY_ROUTES } from "./keys.js";
import { CHECKOUT_ROUTES } from "./open-checkout.js";
import { PURCHASE_ROUTES } from "./purchases.js";
import { type Api, type Call, checked, type Route } from "./route.js";

// An HTTP API decodes %2F before we see the path, so an id may span segments, and the longest pattern is tried first.
const ROUTES = [...ACCOUNT_ROUTES, ...PURCHASE_ROUTES, ...EVENT_ROUTES, ...CHECKOUT_ROUTES, ...KEY_ROUTES]
  .toSorted((a, b) => b.path.length - a.path.length)
  .map((route) => {
    const source = route.path.replace("{id}", "(?<id>.+)").replace("{customer}", "(?<customer>[^/]+)");
    return { ...route, pattern: new RegExp(`^${source}$`, "s") };
  });

export async function serve(api: Api, request: HttpRequest): Promise<HttpResponse> {
  if (request.rawPath === "/health") return json(200, { status: "ok" });
  const { telemetry, now } = api;
  const startedAt = now();
  let route: Route | undefined;
  // The route's pattern and not the path, which holds users' ids.
  const about = (status: number): Record<string, unknown> => ({
    route: route && `${route.method} ${route.path}`,
    status,
    requestId: request.requestContext.requestId,
    durationMs: now() - startedAt,
  });
  try {
    await authorize(api, request);
    const match = matchRoute(request);
    route = match.route;
    const response = await route.handle(api, match.call);
    telemetry.log("info", "request", about(response.statusCode));
    return response;
  } catch (error) {
    const answer = error instanceof HttpError ? error : unavailable();
    // A refusal's message may quote the request.
    if (answer.status < 500) telemetry.log("info", "request", { ...about(answer.status), code: answer.code });
    else telemetry.log("error", "request", { ...about(answer.status), code: answer.code, ...errorFields(error) });
    return refusal(answer);
  }
}

function matchRoute(request: HttpRequest): { readonly route: Route; readonly call: Call } {
  const { rawPath, rawQueryString, requestContext } = request;
  // Or /v1/accounts/user_1/ would answer, with no error, for the empty account "user_1/".
  if (/\/(\/|$)/.test(rawPath)) {
    const message = "The path has an empty part or ends in a slash. Send an id that has slashes as `-?id=...`.";
    throw new HttpError(404, "no_such_route", message);
  }
  const matching = ROUTES.filter(({ pattern }) => pattern.test(rawPath));
  const [closest] = matching;
  if (!closest) throw new HttpError(404, "no_such_route", "There is no such route.");
  const siblings = matching.filter(({ path }) => path === closest.path);
  const route = siblings.find(({ method }) => method === requestContext.http.method);
  if (!route) {
    const allow = siblings.map(({ method }) => method).join(", ");
    throw new HttpError(405, "method_not_allowed", `${closest.path} takes ${allow}.`, { allow });
  }

  // URLSearchParams would replace what it cannot decode, and so make two ids equal.
  decoded(rawQueryString, "The query is not percent-encoded UTF-8.");
  const query = new URLSearchParams(rawQueryString);
  const { id, customer } = route.pattern.exec(rawPath)?.groups ?? {};
  // The same decoding mangles `?` and `%` in a path, so any id can go in the query instead: /v1/accounts/-?id=...
  const [fromQuery, ...more] = query.getAll("id");
  if (more.length > 0 || (fromQuery !== undefined && id !== "-"))
    throw invalid("Give the id once: in the path, or as `?id=...` with `-` in its place in the path.");
  const call = {
    request,
    query,
    id: id === undefined ? "" : checked(userId, fromQuery ?? decoded(id), "the id"),
    customer: decoded(customer ?? ""),
  };
  return { route, call };
}

function decoded(
  text: string,
  problem = "The path is not percent-encoded UTF-8. Send such an id as `-?id=...`.",
): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalid(problem);
  }
}
