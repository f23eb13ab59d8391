import { href, type Query } from "../links.js";
import { HEARTBEAT_MS, type Line, type Problem, type Progress, UNKNOWN_OUTCOME } from "../protocol.js";
import { withToken } from "./token.js";

const PATIENCE_MS = 3 * HEARTBEAT_MS;
/** A file has no room for a heartbeat, and its scan may find no row for a while. */
const DOWNLOAD_PATIENCE_MS = 5 * 60_000;
const GONE: Problem = {
  message: "The console does not answer. If its command has ended, start it again.",
  outage: "unreachable",
};

export class Failure extends Error {
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.message);
    this.problem = problem;
  }
}

export const problemIn = (error: unknown): Problem => (error instanceof Failure ? error.problem : GONE);

interface Call {
  /** Makes it a POST. */
  readonly body?: object;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** Gives up once the server has been silent for `patienceMs`. `onBytes` is told how much has come. */
async function send(
  path: string,
  call: Call,
  patienceMs: number,
  onBytes?: (bytes: number) => void,
): Promise<Response> {
  const silence = new AbortController();
  let [timer, bytes] = [0, 0];
  const waitAgain = (): void => {
    window.clearTimeout(timer);
    timer = window.setTimeout(() => silence.abort(), patienceMs);
  };
  waitAgain();
  const signal = AbortSignal.any([silence.signal, ...(call.signal ? [call.signal] : [])]);
  const request = { method: call.body ? "POST" : "GET", body: JSON.stringify(call.body), signal };
  const response = await withToken((token) =>
    fetch(`/api/${path}`, { ...request, headers: { authorization: `Bearer ${token}` } }),
  );
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      waitAgain();
      bytes += chunk.length;
      onBytes?.(bytes);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(counter), response);
}

async function resultOf<Result>({ body }: Response, onProgress?: Call["onProgress"]): Promise<Result> {
  let unread = "";
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = (unread + chunk.value).split("\n");
    unread = lines.pop() ?? "";
    for (const line of lines.filter(Boolean).map((text): Line<Result> => JSON.parse(text))) {
      if ("result" in line) return line.result;
      if ("problem" in line) throw new Failure(line.problem);
      onProgress?.(line.progress);
    }
  }
  throw new Error("The answer broke off.");
}

export async function call<Result>(path: string, options: Call = {}): Promise<Result> {
  try {
    return await resultOf(await send(path, options, PATIENCE_MS), options.onProgress);
  } catch (error) {
    if (error instanceof Failure || path !== "apply") throw error;
    throw new Failure({ message: `The console did not answer. ${UNKNOWN_OUTCOME}` });
  }
}

/** Saves the file only once all of it has arrived. */
export async function download(query: Query, name: string, onBytes: (bytes: number) => void): Promise<void> {
  const response = await send(href("download", query), {}, DOWNLOAD_PATIENCE_MS, onBytes);
  if (!response.ok) await resultOf(response);
  const file = await response.blob().catch(() => {
    throw new Failure({ message: "The export broke off, so nothing was saved. Try again." });
  });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
