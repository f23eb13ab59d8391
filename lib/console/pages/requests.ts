import { href, type Query } from "../links.js";
import type { Line, Problem, Progress } from "../protocol.js";

const TOKEN = "paidonce-token";
const GONE = "The console does not answer. If its command has ended, start it again and open the new link.";

export class Failure extends Error {
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.message);
    this.problem = problem;
  }
}

export const problemIn = (error: unknown): Problem => (error instanceof Failure ? error.problem : { message: GONE });

/** Takes the token out of the address, so that a link to a page can be shared. The storage is this port's alone. */
export function keepToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

interface Call {
  /** Makes it a POST. */
  readonly body?: object;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

function send(path: string, { body, signal }: Call): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  return fetch(`/api/${path}`, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal });
}

async function resultOf<Result>({ body }: Response, onProgress?: Call["onProgress"]): Promise<Result> {
  let unread = "";
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = (unread + chunk.value).split("\n");
    unread = lines.pop() ?? "";
    for (const line of lines.map((text): Line<Result> => JSON.parse(text))) {
      if ("result" in line) return line.result;
      if ("problem" in line) throw new Failure(line.problem);
      onProgress?.(line.progress);
    }
  }
  throw new Failure({ message: GONE });
}

export async function call<Result>(path: string, options: Call = {}): Promise<Result> {
  return resultOf(await send(path, options), options.onProgress);
}

/** Saves the file only once all of it has arrived. */
export async function download(query: Query, name: string, onBytes: (bytes: number) => void): Promise<void> {
  const response = await send(href("download", query), {});
  if (!response.ok) await resultOf(response);
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      onBytes(bytes);
      controller.enqueue(chunk);
    },
  });
  const file = await new Response(response.body?.pipeThrough(counter)).blob().catch(() => {
    throw new Failure({ message: "The export broke off, so nothing was saved. Try again." });
  });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
