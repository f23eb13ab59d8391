import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { listen } from "../local/loopback.js";
import { Refusal } from "../operations/refusal.js";
import { ASSET_TYPES, type Assets, loadAssets } from "./assets.js";
import { type ConsoleContext, ConsoleError } from "./context.js";
import { checkHost, checkOrigin, checkToken, HEADERS } from "./guards.js";
import { keepAlive, writeLine } from "./lines.js";
import { KEY_HEADER, type Problem, RUN_HEADER } from "./protocol.js";
import { problemOf } from "./steps.js";
import { Tickets } from "./tickets.js";

const STATUSES = { usage: 400, not_found: 404, failed: 409, problems: 409 };
const OUTAGES: Record<number, Problem["outage"]> = { 401: "unreachable", 502: "failed", 503: "unreachable" };

export interface ConsoleOptions {
  /** 0 is any free one. */
  readonly port: number;
  /** The same key on the same port lets the pages of an earlier run follow this one. By default, a new one. */
  readonly key?: string;
  /** Called at each request for data. It gives the same context for as long as the deployment is the same. */
  connect(): Promise<ConsoleContext>;
  /** Puts a failure of AWS or Stripe into words. */
  explain(error: unknown): string;
}

export interface RunningConsole {
  readonly url: string;
  readonly link: string;
  close(): Promise<void>;
}

export async function startConsole({
  port,
  key = randomBytes(32).toString("hex"),
  connect,
  explain,
}: ConsoleOptions): Promise<RunningConsole> {
  const run = randomUUID();
  // A page makes this for whatever holds its port. That is of no use on another port, or in a run that is yet to start.
  const tokenOn = (own?: number | string): string => createHmac("sha256", key).update(`${own} ${run}`).digest("hex");
  let assets: Assets | undefined;
  let served: { readonly context: ConsoleContext; readonly tickets: Tickets } | undefined;

  /** The same for every deployment, and so served with no token. */
  async function serveAsset(path: string, response: ServerResponse): Promise<void> {
    const isPage = !ASSET_TYPES.has(path.slice(1));
    const name = isPage ? "index.html" : path.slice(1);
    assets ??= await loadAssets();
    const content = assets.get(name);
    const status = isPage && path.includes(".") ? 404 : 200;
    response.writeHead(status, { "content-type": ASSET_TYPES.get(name) }).end(content);
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkHost(request);
    checkOrigin(request);
    if (!request.url?.startsWith("/")) throw new ConsoleError(400, "The request names no path.");
    const url = new URL(`http://${request.headers.host}${request.url}`);
    if (request.method === "GET" && !url.pathname.startsWith("/api/")) return serveAsset(url.pathname, response);
    response.setHeader(RUN_HEADER, run);
    checkToken(request, tokenOn(request.socket.localPort));
    response.setHeader(KEY_HEADER, key);
    if (url.pathname !== "/api/download") keepAlive(response);
    // Loaded now, so that a runner whose console is never opened does not pay for it.
    const { answer } = await import("./routes.js");
    const context = await connect().catch((error) => {
      throw new ConsoleError(503, explain(error));
    });
    // A preview of one deployment must not be confirmed on the next.
    if (served?.context !== context) served = { context, tickets: new Tickets() };
    await answer({ ...served, explain }, request, url, response);
  }

  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    serve(request, response).catch((error) => {
      if (response.destroyed) return;
      const { status, message } = error instanceof ConsoleError ? error : { status: 502, message: explain(error) };
      if (error instanceof Refusal && served)
        writeLine(response, { problem: problemOf(served.context, error) }, STATUSES[error.kind]);
      else writeLine(response, { problem: { message, outage: OUTAGES[status] } }, status);
      response.end();
    });
  });
  const listener = await listen(server, port);
  // A browser sends a fragment to no server, so the token reaches no log.
  return { ...listener, link: `${listener.url}/#token=${tokenOn(new URL(listener.url).port || 80)}` };
}
