import { authorize } from "../api/authorize.js";
import { bodyOf, type HttpRequest, type HttpResponse, json, refusal } from "../api/http.js";
import type { Secret } from "../aws/secrets.js";
import { parseInstant } from "../config/instant.js";
import { invalid, RequestError } from "../config/request-error.js";
import { type LocalClock, moveProblem } from "./clock.js";
import { LOOPBACK } from "./loopback.js";

// The routes under /local. Only the runner's gateway has them, and no function knows of them.

const MAX_BODY_BYTES = 1024;

export interface OwnRoutes {
  readonly runnerFile: string;
  readonly clock: LocalClock;
  readonly tokens: Secret;
  /** Resolves when what fell due has been swept. */
  moveTo(ms: number): Promise<void>;
}

/** A page's request has an Origin, or else the page's own Host if its name was pointed at this machine. */
export function nameRunnerFile({ runnerFile }: OwnRoutes, { headers }: HttpRequest): HttpResponse {
  if (headers.origin === undefined && headers.host?.replace(/:\d+$/, "") === LOOPBACK)
    return json(200, { file: runnerFile });
  throw new RequestError("forbidden", "This route is for paidonce's command line.");
}

export async function serveClock({ clock, tokens, moveTo }: OwnRoutes, request: HttpRequest): Promise<HttpResponse> {
  await authorize({ authorization: tokens }, request);
  const { method } = request.requestContext.http;
  if (method === "POST") {
    const ms = timeIn(bodyOf(request, MAX_BODY_BYTES));
    const problem = moveProblem(clock.now(), ms);
    if (problem) throw invalid(problem);
    await moveTo(ms);
  } else if (method !== "GET") {
    return refusal(new RequestError("method_not_allowed", "GET reads the clock, and POST moves it."), {
      allow: "GET, POST",
    });
  }
  return json(200, { now: new Date(clock.now()).toISOString() });
}

function timeIn(body: Buffer): number {
  let now: unknown;
  try {
    ({ now } = JSON.parse(new TextDecoder().decode(body)));
  } catch {
    // Refused below.
  }
  if (typeof now !== "string")
    throw invalid('The body is not a JSON object with a time as text, such as {"now":"2030-01-31T00:00:00Z"}.');
  const instant = parseInstant(now);
  if ("problem" in instant) throw invalid(`Cannot read \`now\`: ${instant.problem}.`);
  return instant.ms;
}
