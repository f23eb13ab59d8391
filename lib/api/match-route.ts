import { queryPage } from "../aws/table.js";
import { userId } from "../config/checks.js";
import { totalsKey } from "../ledger/keys.js";
import { linkedCustomers } from "../ledger/links.js";
import { HttpError, type HttpRequest, invalid } from "./http.js";
import { type Api, type Call, checked, type Route } from "./route.js";

// An HTTP API has decoded the path before the function sees it, so it is never decoded here, and the slashes of an id
// look like any other. The query arrives as it was sent. So each `{part}` of a path can be `-`, with `?part=...`.

interface Candidate {
  readonly route: Route;
  readonly parts: Readonly<Record<string, string>>;
}

export type Match = (api: Api, request: HttpRequest) => Promise<{ readonly route: Route; readonly call: Call }>;

export function matcher(routes: readonly Route[]): Match {
  const patterns = routes.map((route) => {
    const source = route.path.replace("{id}", "(?<id>.+)").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
    return { route, pattern: new RegExp(`^${source}$`, "s") };
  });

  return async (api, request) => {
    const { rawPath, rawQueryString, requestContext } = request;
    // Or /v1/accounts/user_1/ would answer, with no error, for the empty account "user_1/".
    if (/\/(\/|$)/.test(rawPath))
      throw noSuchRoute("The path has an empty part or ends in a slash. Send an id that has slashes as `-?id=...`.");
    // The first is left by a second decoding, and the other stands for bytes that were not UTF-8.
    if (/[?\ufffd]/.test(rawPath))
      throw invalid("The path was changed on its way here. Put `-` in the id's place, and send the id as `?id=...`.");

    const candidates = patterns
      .flatMap(({ route, pattern }): Candidate[] => {
        const found = pattern.exec(rawPath);
        return found ? [{ route, parts: found.groups ?? {} }] : [];
      })
      .sort((a, b) => (a.parts.id ?? "").length - (b.parts.id ?? "").length);
    const [closest] = candidates;
    if (!closest) throw noSuchRoute("There is no such route.");
    const siblings = candidates.map(({ route }) => route).filter(({ path }) => path === closest.route.path);
    const route = siblings.find(({ method }) => method === requestContext.http.method);
    const query = queryOf(rawQueryString);

    const { id } = closest.parts;
    if (id?.includes("/") && !(route && !query.has("id") && (await maySpanSegments(api, route, id))))
      throw noSuchRoute(`There is no such route. ${slashAdvice(closest.route, id)}`);
    if (!route) {
      const allow = siblings.map(({ method }) => method).join(", ");
      throw new HttpError(405, "method_not_allowed", `${closest.route.path} takes ${allow}.`, { allow });
    }
    if (id !== undefined && !api.settings.idsInPath && !query.has("id") && isUsersId(route))
      throw invalid(`With \`idsInPath: false\`, send this as ${queryForm(route, "...")}`);
    // A client that leaves a missing id out of the query would give all such users the one account "-".
    if (id === "-" && !query.has("id") && isAccount(route) && !(await isStored(api, id))) throw leftOut("id");

    const part = (name: string): string => partOf(name, closest.parts[name], query);
    const given = id === undefined ? "" : checked(userId, part("id"), "the id");
    return { route, call: { request, query, id: given, customer: part("customer"), name: part("name") } };
  };
}

function noSuchRoute(message: string): HttpError {
  return new HttpError(404, "no_such_route", message);
}

function leftOut(name: string): HttpError {
  return invalid(`The path has \`-\` in the place of the ${name}, so the query needs \`${name}=...\`.`);
}

const isAccount = ({ path }: Route): boolean => path.startsWith("/v1/accounts/");
/** The other ids are Stripe's or paidonce's, and are safe in a path. */
const isUsersId = (route: Route): boolean => isAccount(route) || route.path.startsWith("/v1/purchases/");

function queryForm({ path }: Route, id: string): string {
  return `${path.replace("{id}", "-")}?id=${id}`;
}

function slashAdvice(route: Route, id: string): string {
  const form = queryForm(route, encodeURIComponent(id));
  const name = id.includes("/entitlements/") ? ". Send an entitlement's name that has one as `-?name=...`." : "";
  return `If the id really has a slash, send it as ${form}${name}`;
}

/** An unknown account is served as an empty one, so a guessed route would pass for it. An unknown order is a 404. */
async function maySpanSegments(api: Api, route: Route, id: string): Promise<boolean> {
  return isAccount(route) ? isStored(api, id) : isUsersId(route);
}

async function isStored({ table }: Api, id: string): Promise<boolean> {
  const { items } = await queryPage(table, {
    KeyConditionExpression: "pk = :pk",
    ExpressionAttributeValues: { ":pk": totalsKey(id).pk },
    ConsistentRead: true,
    Limit: 1,
  });
  return items.length > 0 || !(await linkedCustomers(table, id, 1).next()).done;
}

function queryOf(rawQueryString: string): URLSearchParams {
  try {
    // URLSearchParams would replace what it cannot decode, and so make two ids equal.
    decodeURIComponent(rawQueryString);
  } catch {
    throw invalid("The query is not percent-encoded UTF-8.");
  }
  return new URLSearchParams(rawQueryString);
}

/** Empty if the route has no such part. */
function partOf(name: string, inPath: string | undefined, query: URLSearchParams): string {
  if (inPath === undefined) return "";
  const [inQuery, ...more] = query.getAll(name);
  if (more.length > 0 || (inQuery !== undefined && inPath !== "-"))
    throw invalid(`Give the ${name} once: in the path, or as \`?${name}=...\` with \`-\` in its place in the path.`);
  if (inQuery === undefined && inPath === "-" && name !== "id") throw leftOut(name);
  return inQuery ?? inPath;
}
