import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { stripVTControlCharacters } from "node:util";

export interface ChildOptions {
  /** Node's own arguments, the command line's file, and that file's arguments. */
  readonly argv: readonly string[];
  /** Added to this process's environment, from which Stripe's variables and ours are taken out first. */
  readonly env: Readonly<Record<string, string>>;
  /** Kills the child. */
  readonly signal?: AbortSignal;
}

export interface Child {
  readonly pid: number | undefined;
  readonly exited: Promise<{ code: number | null; signal: NodeJS.Signals | null }>;
  output(): string;
  printed(pattern: RegExp): Promise<RegExpExecArray>;
  kill(name: NodeJS.Signals): Child["exited"];
}

/** The command line in a process of its own. Its channel lets it end itself if this process is killed. */
export function spawnCli({ argv, env, signal }: ChildOptions): Child {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(STRIPE|PAIDONCE)_/i.test(name));
  const child = spawn(process.execPath, argv, {
    env: { ...Object.fromEntries(inherited), ...env },
    stdio: ["ignore", "pipe", "pipe", "ipc"],
    killSignal: "SIGKILL",
    signal,
  });
  let text = "";
  const news = new EventEmitter();
  const append = (more: string): void => {
    text += more;
    news.emit("text");
  };
  for (const stream of [child.stdout, child.stderr]) stream?.setEncoding("utf8").on("data", append);
  child.on("error", (error) => append(`${error.message}\n`));
  // Settles once the process has gone, and so has everything that shares its output.
  const exited = new Promise<{ code: number | null; signal: NodeJS.Signals | null }>((resolve) =>
    child.once("close", (code, signal) => resolve({ code, signal })),
  );
  // Both streams so far, without colours.
  const output = (): string => stripVTControlCharacters(text);

  // Waits for the output to match. If the child ends first, the error holds its output.
  const printed = async (pattern: RegExp): Promise<RegExpExecArray> => {
    const match = pattern.exec(output());
    if (match) return match;
    const hasEnded = await Promise.race([once(news, "text").then(() => false), exited.then(() => true)]);
    if (hasEnded) throw new Error(`paidonce ended early. It printed:\n${output()}`);
    return printed(pattern);
  };
  const kill = (name: NodeJS.Signals): typeof exited => {
    child.kill(name);
    return exited;
  };
  return { pid: child.pid, exited, output, printed, kill };
}

/** The address of a child that runs `paidonce dev`, once it is ready. */
export async function readyUrl(child: Child): Promise<string> {
  const [, url = ""] = await child.printed(/is ready at (\S+),/);
  return url;
}

/** The link that a child running `paidonce dev` prints for its console. */
export async function consoleLink(child: Child): Promise<string> {
  const [, link = ""] = await child.printed(/Open the console:\s+(\S+)\n/);
  return link;
}

/**
 * Aborts on Ctrl-C, a request to end, a closed terminal, or the end of a parent that holds a channel to this process.
 * The listeners stay, because npm passes on a signal that the terminal has sent already, and that would cut cleanup short.
 */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP", "disconnect"]) process.on(name, () => controller.abort());
  if (process.send && !process.connected) controller.abort();
  process.channel?.unref();
  return controller.signal;
}
