import type { ServerResponse } from "node:http";
import type { Report } from "../operations/context.js";
import { HEARTBEAT_MS, type Line } from "./protocol.js";

const PROGRESS_EVERY_MS = 150;

export function writeLine(response: ServerResponse, line?: Line<unknown>, status = 200): void {
  if (!response.headersSent) response.writeHead(status, { "content-type": "application/x-ndjson" });
  response.write(`${JSON.stringify(line) ?? ""}\n`);
}

/** Lets a page tell long work from a console that has stopped. */
export function keepAlive(response: ServerResponse): void {
  const timer = setInterval(() => response.writableEnded || writeLine(response), HEARTBEAT_MS);
  response.once("close", () => clearInterval(timer));
}

/** Quick work writes no progress, so its answer has its own status. */
export function progressTo(response: ServerResponse): Report {
  let last = performance.now();
  return (text, share) => {
    if (response.writableEnded || performance.now() - last < PROGRESS_EVERY_MS) return;
    last = performance.now();
    writeLine(response, { progress: { text, share } });
  };
}
