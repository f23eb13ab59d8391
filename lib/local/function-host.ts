import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { AHEAD_SYMBOL } from "../aws/clock.js";

export interface HostOptions {
  readonly name: string;
  readonly file: string;
  readonly timeoutSeconds: number;
  readonly env: Readonly<Record<string, string>>;
  /** How far the function's clock is ahead, in shared memory. */
  readonly aheadMs?: BigInt64Array;
  readonly onLine: (line: string) => void;
}

// Plain JavaScript, so that a thread starts without the TypeScript loader.
const RUNTIME = `
const { parentPort, workerData: { url, name, aheadMs } } = require("node:worker_threads");
if (aheadMs) globalThis[Symbol.for("${AHEAD_SYMBOL}")] = () => Number(Atomics.load(aheadMs, 0));
import(url).then(({ handler }) => {
  parentPort.on("message", async ({ id, event, deadline }) => {
    const context = { functionName: name, awsRequestId: id, getRemainingTimeInMillis: () => deadline - Date.now() };
    try {
      parentPort.postMessage({ id, json: JSON.stringify((await handler(event, context)) ?? null) });
    } catch (error) {
      parentPort.postMessage({ id, failure: String(error) });
    }
  });
  parentPort.postMessage({});
});`;

type Reply = { readonly id?: string; readonly json?: string; readonly failure?: string };

export interface FunctionHost {
  invoke<Result>(event: unknown): Promise<Result>;
  close(): Promise<void>;
}

/** Runs a bundle in a thread of its own. One that dies or overruns is replaced at the next invocation. */
export async function hostFunction(options: HostOptions): Promise<FunctionHost> {
  let thread = startThread(options);
  let closed = false;
  await thread.ready;
  return {
    async invoke<Result>(event: unknown): Promise<Result> {
      if (closed) throw new Error(`${options.name} has been stopped.`);
      if (thread.ended()) thread = startThread(options);
      return JSON.parse(await thread.call(event));
    },
    close() {
      closed = true;
      return thread.end("has been stopped");
    },
  };
}

interface Thread {
  readonly ready: Promise<unknown>;
  ended(): boolean;
  call(event: unknown): Promise<string>;
  end(why: string): Promise<void>;
}

function startThread({ name, file, timeoutSeconds, env, aheadMs, onLine }: HostOptions): Thread {
  const workerData = { url: pathToFileURL(file).href, name, aheadMs };
  const worker = new Worker(RUNTIME, { eval: true, execArgv: [], env, workerData, stdout: true, stderr: true });
  for (const output of [worker.stdout, worker.stderr]) createInterface(output).on("line", onLine);
  const running = new Map<string | undefined, (reply: Reply) => void>();
  let ended = false;
  const end = async (why: string): Promise<void> => {
    ended = true;
    for (const finish of running.values()) finish({ failure: why });
    await worker.terminate();
  };
  worker.on("message", (reply: Reply) => running.get(reply.id)?.(reply));
  worker.on("error", (error) => void end(`crashed: ${error}`));
  worker.on("exit", (code) => void end(`exited with code ${code}`));
  const ready = new Promise((resolve, reject) => {
    running.set(undefined, ({ failure }) => (failure ? reject(new Error(`${name} ${failure}`)) : resolve(true)));
  });
  // A replacement that fails to load is reported through its invocations.
  ready.catch(() => undefined);
  const call = (event: unknown): Promise<string> =>
    new Promise((resolve, reject) => {
      const id = randomUUID();
      const timer = setTimeout(() => void end(`timed out after ${timeoutSeconds} s`), timeoutSeconds * 1000);
      running.set(id, ({ json, failure }) => {
        clearTimeout(timer);
        running.delete(id);
        if (json === undefined) reject(new Error(`${name} failed: ${failure}`));
        else resolve(json);
      });
      worker.postMessage({ id, event, deadline: Date.now() + timeoutSeconds * 1000 });
    });
  return { ready, ended: () => ended, call, end };
}
