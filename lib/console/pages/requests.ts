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

const failure = (problem: Problem): Error => Object.assign(new Error(problem.message), { problem });

export const problemIn = (error: unknown): Problem => Object(error).problem ?? GONE;

interface Call {
  /** Makes it a POST. */
  readonly body?: object;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** Hands on the answer as it comes, and says whether its status was good. It gives up after a silence of `patienceMs`. */
async function send(path: string, call: Call, patienceMs: number, onText: (text: string) => void): Promise<boolean> {
  const silence = new AbortController();
  const wait = (): number => window.setTimeout(() => silence.abort(), patienceMs);
  let timer = wait();
  const signal = AbortSignal.any([silence.signal, call.signal ?? silence.signal]);
  const request = { method: call.body ? "POST" : "GET", body: JSON.stringify(call.body), signal };
  const { ok, body } = await withToken((token) =>
    fetch(`/api/${path}`, { ...request, headers: { authorization: `Bearer ${token}` } }),
  );
  const write = (text: string): void => {
    clearTimeout(timer);
    timer = wait();
    onText(text);
  };
  await body?.pipeThrough(new TextDecoderStream("utf-8", { ignoreBOM: true })).pipeTo(new WritableStream({ write }));
  return ok;
}

export async function call<Result>(path: string, options: Call = {}): Promise<Result> {
  let unread = "";
  let last: Line<Result> | undefined;
  const take = (text: string): void => {
    const lines = (unread + text).split("\n");
    unread = lines.pop() ?? "";
    for (const line of lines.filter(Boolean)) last = JSON.parse(line);
    if (last && "progress" in last) options.onProgress?.(last.progress);
  };
  // An answer that breaks off has no last line.
  await send(path, options, PATIENCE_MS, take).catch(() => undefined);
  if (last && "result" in last) return last.result;
  if (last && "problem" in last) throw failure(last.problem);
  throw failure(path === "apply" ? { message: `The console did not answer. ${UNKNOWN_OUTCOME}` } : GONE);
}

/** Saves the file only once all of it has arrived. */
export async function download(query: Query, name: string, onBytes: (bytes: number) => void): Promise<void> {
  const parts: Blob[] = [];
  let bytes = 0;
  const take = (text: string): void => {
    const part = new Blob([text]);
    parts.push(part);
    bytes += part.size;
    onBytes(bytes);
  };
  const isFile = await send(href("download", query), {}, DOWNLOAD_PATIENCE_MS, take).catch(() => {
    throw failure({ message: "The export broke off, so nothing was saved. Try again." });
  });
  const file = new Blob(parts);
  if (!isFile) throw failure(JSON.parse(await file.text()).problem);
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
