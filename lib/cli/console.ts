import { once } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { cached } from "../aws/cached.js";
import { refuseCopy } from "../aws/deployment.js";
import type { ConsoleContext } from "../console/context.js";
import { type RunningConsole, startConsole } from "../console/server.js";
import { styled } from "../local/terminal.js";
import { interruption } from "./child.js";
import type { CliContext } from "./connect.js";
import { newSeat, type Seat, savedSeat, saveSeat } from "./console-seat.js";
import type { DeploymentFlags } from "./flags.js";
import { CliError, explained, printable, report } from "./output.js";

export interface ConsoleFlags extends DeploymentFlags {
  /** 0 is any free one. */
  readonly consolePort?: number;
  readonly allowChanges?: boolean;
}

const canChange = ({ mode }: CliContext, { allowChanges = false }: ConsoleFlags): boolean =>
  mode === "test" || allowChanges;

/** A runner may restart at any moment, and is quick to ask. A stack changes only with a deploy. */
const STACK_CHECK_MS = 60_000;

/** Connects again whenever the runner has restarted, or the stack has other parts, such as a restored table. */
export function following(flags: ConsoleFlags, found?: CliContext): () => Promise<ConsoleContext> {
  let context: (CliContext & ConsoleContext) | undefined;
  const serve = (next: CliContext): ConsoleContext => {
    // The old table must not be served if the new one is refused.
    context = undefined;
    refuseCopy(next.table, next.deployment, next.command);
    context = { ...next, timeZone: next.timeZone ?? "UTC", canChange: canChange(next, flags) };
    return context;
  };
  if (found) serve(found);
  let checkedAt = Date.now();
  const check = async (): Promise<ConsoleContext> => {
    if (context && !flags.local && Date.now() - checkedAt < STACK_CHECK_MS) return context;
    checkedAt = Date.now();
    const { connect, findPlace } = await import("./connect.js");
    const place = await findPlace(flags, context?.place).catch((error) => {
      // The table can be read while CloudFormation cannot.
      if (context && !flags.local) return context.place;
      throw error;
    });
    if (context?.deployment && isDeepStrictEqual(place.outputs, context.place.outputs)) return context;
    return serve(await connect(flags, place));
  };
  // Requests that come together share one check.
  return cached(check, () => 0);
}

function serveConsole(port: number, connect: () => Promise<ConsoleContext>, key?: string): Promise<RunningConsole> {
  const explain = (error: unknown): string => explained(error).message;
  return startConsole({ port, key, connect, explain }).catch((error) => {
    if (error.code !== "EADDRINUSE" && error.code !== "EACCES") throw error;
    throw new CliError("failed", `Port ${port} is taken or closed. Leave out --console-port for any free one.`);
  });
}

/** The runner's own console. `comesBack` if a restart will have the same port, by which its seat is found. */
export async function serveRunnerConsole(
  port: number,
  consolePort: number,
  comesBack: boolean,
): Promise<RunningConsole> {
  const serveAt = async (seat: Seat): Promise<RunningConsole> => {
    const follow = following({ local: true, port });
    let saving: Promise<void> | undefined;
    // Until a page has signed in, none could follow, so no key is left on the disk.
    const connect = async (): Promise<ConsoleContext> => {
      if (comesBack) saving ??= saveSeat(port, { ...seat, port: Number(new URL(running.url).port) });
      await saving;
      return follow();
    };
    const running = await serveConsole(seat.port, connect, seat.key);
    return running;
  };
  const saved = comesBack ? await savedSeat(port) : undefined;
  if (!saved || ![0, saved.port].includes(consolePort)) return serveAt(newSeat(consolePort));
  return serveAt(saved).catch(() => serveAt(newSeat(consolePort)));
}

export async function openConsole(flags: ConsoleFlags): Promise<void> {
  const context = await (await import("./connect.js")).connect(flags);
  const { name, mode } = context;
  const stop = interruption();
  const { link, close } = await serveConsole(flags.consolePort ?? 0, following(flags, context));
  const readOnly = !canChange(context, flags);
  report(flags, { link, mode, readOnly }, () => [
    `The console of ${printable(name)}, in ${mode} mode. Ctrl-C stops it.`,
    `  ${styled("cyan", link)}`,
    readOnly
      ? "It is read-only. --allow-changes lifts that."
      : "Whoever has this link on this machine can make changes as you.",
  ]);
  if (!stop.aborted) await once(stop, "abort");
  await close();
}
