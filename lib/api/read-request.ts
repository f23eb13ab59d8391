import * as v from "valibot";
import { checked, text } from "../config/checks.js";
import { invalid } from "../config/request-error.js";
import { nestsDeeper } from "../stripe/envelope.js";
import { bodyOf, type HttpRequest } from "./http.js";
import type { Call, Route } from "./route.js";

const MAX_BODY_BYTES = 64 * 1024;
const MAX_BODY_DEPTH = 12;

export const idempotencyKey: v.GenericSchema<string> = text(255);

type Fields = Record<string, string>;

/** Checks a request against its route's description. `parts` are those of its path. */
export function readRequest(route: Route, request: HttpRequest, parts: Fields): Omit<Call, "markRepeat"> {
  const { params = {}, body, keyed } = route;
  const given = withParts(queryOf(request.rawQueryString, Object.keys(params)), parts);
  const key = request.headers["idempotency-key"]?.trim();
  return {
    params: checked(v.object(params), given, "the query") as Call["params"],
    body: body && checked(body, jsonOf(request), "the body"),
    idempotencyKey: keyed ? checked(idempotencyKey, key, "the Idempotency-Key header") : "",
  };
}

/** An empty field counts as left out. */
function queryOf(rawQueryString: string, known: readonly string[]): Fields {
  try {
    // URLSearchParams would replace what it cannot decode, and so make two ids equal.
    decodeURIComponent(rawQueryString);
  } catch {
    throw invalid("The query is not percent-encoded UTF-8.");
  }
  const query = new URLSearchParams(rawQueryString);
  for (const field of query.keys()) {
    const shown = JSON.stringify(field.slice(0, 100));
    if (!known.includes(field))
      throw invalid(`The query has the field ${shown}, and this route's query takes ${known.join(", ") || "none"}.`);
    if (query.getAll(field).length > 1) throw invalid(`The query has the field ${shown} more than once.`);
  }
  return Object.fromEntries([...query].filter(([, value]) => value !== ""));
}

function withParts(query: Fields, parts: Fields): Fields {
  for (const [name, part] of Object.entries(parts)) {
    const advice = `Put \`-\` in its place in the path, and send it as \`${name}=...\` in the query.`;
    // The first is left by a second decoding, and the other stands for bytes that were not UTF-8.
    if (/[?\ufffd]/.test(part)) throw invalid(`The ${name} was changed on its way here. ${advice}`);
    if (part !== "-" && name in query) throw invalid(`The ${name} is given twice. ${advice}`);
    if (part === "-" && !(name in query))
      throw invalid(`The path has \`-\` in the place of the ${name}, so the query needs \`${name}=...\`.`);
  }
  return { ...parts, ...query };
}

function jsonOf(request: HttpRequest): unknown {
  const bytes = bodyOf(request, MAX_BODY_BYTES);
  let body: unknown;
  try {
    // Strict about UTF-8, because replacement characters would make two ids equal.
    if (bytes.length > 0) body = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch {
    throw invalid("The body is not JSON in UTF-8.");
  }
  if (nestsDeeper(body, MAX_BODY_DEPTH)) throw invalid(`The body nests more than ${MAX_BODY_DEPTH} levels deep.`);
  return body;
}
