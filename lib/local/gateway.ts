import { isUtf8 } from "node:buffer";
import { createServer, type IncomingMessage } from "node:http";
import { type HttpRequest, type HttpResponse, json, refusal } from "../api/http.js";
import { invalid, RequestError } from "../config/request-error.js";
import { type FunctionName, ROUTES, type Route } from "../deployment/functions.js";
import { CLOCK_PATH } from "./clock.js";
import { httpRequest } from "./http-request.js";
import { type Listener, listen, readBody } from "./loopback.js";
import { nameRunnerFile, type OwnRoutes, serveClock } from "./own-routes.js";
import { RUNNER_FILE_PATH } from "./runner-file.js";

/** Lambda's limit. Below it, a function decides what is too large. */
const MAX_BODY_BYTES = 6 * 1024 * 1024;
const FAILED = json(500, {
  error: { code: "internal", message: "The function failed. The runner's output says why." },
});

export type Invoke = (name: FunctionName, event: HttpRequest) => Promise<HttpResponse>;

/** The stack's HTTP API, on loopback, and the runner's own routes. */
export async function startGateway(port: number, invoke: Invoke, own?: OwnRoutes): Promise<Listener> {
  const server = createServer((request, response) => {
    answer(request, invoke, own)
      .catch((error) => (error instanceof RequestError ? refusal(error) : FAILED))
      .then(({ statusCode = 200, headers = {}, body }) => {
        response.statusCode = statusCode;
        for (const [name, value] of Object.entries(headers)) response.setHeader(name, String(value));
        response.end(body);
      })
      .catch(() => response.destroy());
  });
  return listen(server, port).catch((error: NodeJS.ErrnoException) => {
    const why = error.code === "EADDRINUSE" ? "is in use" : `cannot be used (${error.code})`;
    throw new Error(`Port ${port} ${why}. Choose another with --port.`);
  });
}

const keyOf = ({ method, path }: Route): string => `${method} ${path}`;

function matches({ method, path }: Route, { requestContext, rawPath }: HttpRequest): boolean {
  const [prefix = "", proxy] = path.split("{proxy+}");
  const onPath = proxy === undefined ? rawPath === path : rawPath.startsWith(prefix);
  return onPath && (method === "ANY" || method === requestContext.http.method);
}

async function answer(request: IncomingMessage, invoke: Invoke, own?: OwnRoutes): Promise<HttpResponse> {
  const { method = "GET", url = "", headersDistinct } = request;
  const bytes = await readBody(request, MAX_BODY_BYTES);
  if (!bytes) throw new RequestError("too_large", `The body is over ${MAX_BODY_BYTES} bytes.`);
  const headers = Object.fromEntries(Object.entries(headersDistinct).map(([name, all = []]) => [name, all.join()]));
  const isBase64Encoded = !isUtf8(bytes);
  const body = bytes.toString(isBase64Encoded ? "base64" : "utf8") || undefined;
  const event = httpRequest(method, url, { body, headers, isBase64Encoded });
  if (own && url === RUNNER_FILE_PATH) return nameRunnerFile(own, event);
  if (own && url === CLOCK_PATH) return serveClock(own, event);

  const route = ROUTES.find((each) => matches(each, event));
  if (!route) throw new RequestError("not_found", `No such route. The routes are ${ROUTES.map(keyOf).join(", ")}.`);
  // No function can tell such a write from an honest one, so this is the only place where a developer can be told.
  if (/^[^?]*%3F/i.test(url) && method !== "GET") {
    throw invalid(
      `API Gateway cuts a path at %3F, so on AWS this would be carried out as ${method} ${event.rawPath}. ` +
        "Put `-` in the id's place, and send the id as `?id=...`.",
    );
  }
  return invoke(route.function, { ...event, routeKey: keyOf(route) });
}
