import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import * as v from "valibot";
import { readBody } from "../local/loopback.js";
import type { Report } from "../operations/context.js";
import { checked } from "../operations/inputs.js";
import { Refusal } from "../operations/refusal.js";
import { previewChange } from "./changes.js";
import { type ConsoleContext, ConsoleError } from "./context.js";
import { progressTo, writeLine } from "./lines.js";
import { UNKNOWN_OUTCOME } from "./protocol.js";
import type { Tickets } from "./tickets.js";
import { timeText } from "./time-text.js";
import { download } from "./views/books.js";
import { VIEWS, type ViewName } from "./views/index.js";

const MAX_BODY_BYTES = 256 * 1024;

async function bodyOf(request: IncomingMessage): Promise<unknown> {
  const body = await readBody(request, MAX_BODY_BYTES);
  if (!body) throw new ConsoleError(413, `The request is over ${MAX_BODY_BYTES} bytes.`);
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new ConsoleError(400, "The request is not JSON.");
  }
}

interface Served {
  readonly context: ConsoleContext;
  readonly tickets: Tickets;
  explain(error: unknown): string;
}

/** Answers a request under /api/ that has passed the guards. */
export async function answer(
  { context: deployment, tickets, explain }: Served,
  request: IncomingMessage,
  url: URL,
  response: ServerResponse,
): Promise<void> {
  const context = { ...deployment, writeTime: (ms: number) => timeText(ms, "minute", deployment.timeZone) };
  const [, , action, name = ""] = url.pathname.split("/");
  const query = Object.fromEntries(url.searchParams);
  const watch = progressTo(response);
  // It throws once nobody waits for a read, which ends that read.
  const report: Report = (text, share) => {
    if (response.destroyed) throw new ConsoleError(400, "The page has stopped waiting.");
    watch(text, share);
  };
  const finish = (result: unknown): void => {
    writeLine(response, { result });
    response.end();
  };
  switch (`${request.method} ${action}`) {
    case "GET view":
      if (!Object.hasOwn(VIEWS, name)) throw new ConsoleError(404, "The console has no such view.");
      return finish(await VIEWS[name as ViewName](context, query, report));
    case "GET download": {
      const chunks = await download(context, query, report);
      response.writeHead(200, { "content-type": "text/csv; charset=utf-8" });
      // A failure breaks the connection, so that half an export cannot pass for the books.
      return pipeline(chunks, response);
    }
    case "POST preview":
      return finish(await previewChange(context, tickets, name, await bodyOf(request), report));
    case "POST apply": {
      if (!context.canChange) throw new ConsoleError(403, "This console is read-only. Nothing was changed.");
      const { ticket } = checked(v.object({ ticket: v.string() }), await bodyOf(request));
      return tickets.redeem(ticket, watch).then(finish, (error) => {
        if (error instanceof Refusal || error instanceof ConsoleError) throw error;
        throw new ConsoleError(502, `${explain(error).replace(/\.?$/, ".")} ${UNKNOWN_OUTCOME}`);
      });
    }
    default:
      throw new ConsoleError(404, "The console has no such route.");
  }
}
