import { randomUUID } from "node:crypto";
import { unescape as percentDecoded } from "node:querystring";
import type { HttpRequest } from "../api/http.js";
import { LOOPBACK } from "./loopback.js";

export interface RequestParts {
  /** Sent as JSON, unless it is text already. */
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string>>;
  readonly isBase64Encoded?: boolean;
}

const decoded = (text: string): string => text.replace(/(%[\da-f]{2})+/gi, (run) => percentDecoded(run));

/**
 * As an HTTP API hands a request to a function, less the fields that no function reads. AWS does not document what
 * becomes of the path. Captures of real requests (github.com/hotsock/voker, `ingress-paths.json`) show it decoded, cut
 * at a `?` that this reveals, and decoded again. They also show a path refused for a `%` that starts no escape, which is
 * left as it is here.
 */
export function httpRequest(method: string, target: string, parts: RequestParts = {}): HttpRequest {
  const { body, headers = {}, isBase64Encoded = false } = parts;
  // Not `new URL`, which would resolve an id of ".." as a step up the path.
  const [path = "", ...query] = target.split("?");
  return {
    version: "2.0",
    rawPath: decoded(decoded(path).split("?")[0] ?? ""),
    rawQueryString: query.join("?"),
    headers,
    body: typeof body === "string" ? body : JSON.stringify(body),
    isBase64Encoded,
    requestContext: { domainName: LOOPBACK, requestId: randomUUID(), http: { method, sourceIp: LOOPBACK } },
  } as HttpRequest;
}
