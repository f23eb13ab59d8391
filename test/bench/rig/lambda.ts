import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

// One bundle in one plain Node process, as in Lambda. Times and memory are taken inside it.

/** An expression for a process's own peak memory. On Linux, maxRSS starts from the parent's. */
export const PEAK_KB = `process.platform === "linux"
  ? Number(/VmHWM:\\s*(\\d+)/.exec(process.getBuiltinModule("node:fs").readFileSync("/proc/self/status", "utf8"))[1])
  : process.resourceUsage().maxRSS`;

const RUNTIME = `
const realNow = Date.now;
// Before the bundle is loaded, since it keeps the function that it finds.
let clockAheadMs = 0;
Date.now = () => realNow() + clockAheadMs;
const peakKb = () => ${PEAK_KB};
const cpuMs = () => { const { user, system } = process.cpuUsage(); return (user + system) / 1000; };
const stopwatch = (start = performance.now(), cpuAtStart = cpuMs()) =>
  () => ({ ms: performance.now() - start, cpuMs: cpuMs() - cpuAtStart });
const loading = stopwatch();
const { handler } = await import(process.argv[1]);
const [startUp, readyAtMs] = [loading(), performance.now()];
process.on("disconnect", () => process.exit());
process.on("message", async ({ id, event, timeoutMs, aheadMs }) => {
  if (!event) return console.log(id), process.send({ id, peakMb: peakKb() / 1024 });
  clockAheadMs = aheadMs;
  const [start, running] = [performance.now(), stopwatch()];
  const getRemainingTimeInMillis = () => Math.floor(start + timeoutMs - performance.now());
  const context = { functionName: "bench", memoryLimitInMB: "512", awsRequestId: id, getRemainingTimeInMillis };
  const reply = await handler(event, context).then((result) => ({ result }), (error) => ({ failure: String(error) }));
  process.send({ id, ...reply, time: running() });
});
process.send({ startUp, readyAtMs });`;

/** Lambda's smallest size. */
export const SMALLEST_MB = 128;

/** Lambda allots the processor by memory, and gives a whole core at 1,769 MB. Waiting is not slowed. */
export function timeAtSize(memoryMb, { ms, cpuMs }) {
  return Math.max(0, ms - cpuMs) + cpuMs * Math.max(1, 1769 / memoryMb);
}

/**
 * As Lambda's Node runtime sizes the heap. AWS does not document the rule: it is from public copies of the runtime's
 * start script. Left alone, Node sizes the heap by the memory of the machine.
 */
function heapFlags(memoryMb) {
  const youngMb = Math.floor(memoryMb / 10);
  return [`--max-semi-space-size=${Math.floor(youngMb / 2)}`, `--max-old-space-size=${memoryMb - youngMb}`];
}

export async function startLambda(file, env, memoryMb) {
  const child = spawn(
    process.execPath,
    [...heapFlags(memoryMb), "--input-type=module", "-e", RUNTIME, pathToFileURL(file).href],
    {
      env,
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    },
  );
  const [waiting, lines] = [new Map(), []];
  const expect = (id) => new Promise((resolve) => waiting.set(id, resolve));
  const answer = (id, reply) => {
    waiting.get(id)?.(reply);
    return waiting.delete(id);
  };
  for (const output of [child.stdout, child.stderr]) {
    createInterface(output).on("line", (line) => answer(`printed ${line}`) || lines.push(line));
  }
  child.on("message", (reply) => answer(reply.id, reply));
  const closed = once(child, "close").then(() => {
    for (const id of waiting.keys()) answer(id, { failure: "The process ended." });
  });
  const ask = async (message) => {
    const reply = expect(message.id);
    if (message.id) child.send(message, (error) => error && answer(message.id, { failure: "The process ended." }));
    const { failure, ...rest } = await reply;
    if (failure) throw new Error(`${file}: ${failure}\n${lines.slice(-5).join("\n")}`);
    return rest;
  };

  return {
    ...(await ask({})),
    /** Gives the handler's `result` and its `time`: `{ ms, cpuMs }`. `aheadMs` moves the function's clock. */
    invoke: (event, { timeoutMs = 30_000, aheadMs = 0 } = {}) => ask({ id: randomUUID(), event, timeoutMs, aheadMs }),
    /** The peak memory so far, and the lines written since the last look. */
    async look() {
      const id = randomUUID();
      const [{ peakMb }] = await Promise.all([ask({ id }), expect(`printed ${id}`)]);
      return { peakMb, lines: lines.splice(0) };
    },
    async kill() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}
