import { open } from "node:fs/promises";
import { importFile } from "../../operations/books/import/import.js";
import type { Change } from "../../operations/change.js";
import { repostLost } from "../../operations/recover/restore/repost.js";
import { make, type Run } from "../operate/run.js";
import { CliError } from "../output.js";

// The changes that read a file of this machine's.

/** For `catch`. Anything but a fault of the file goes on as it is. */
export function fileError(verb: "read" | "write", file: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (!error.syscall || "$metadata" in error) throw error;
    const why = { ENOENT: "it, or its folder, does not exist", EISDIR: "it is a folder" }[`${error.code}`];
    throw new CliError(
      error.code === "ENOENT" ? "not_found" : "failed",
      `Cannot ${verb} ${file}: ${why ?? error.message}.`,
    );
  };
}

/** The first Ctrl-C lets the rows under way finish, so that the result can be told. A second ends the process. */
async function makeUntilInterrupted(change: Change<never>, ...[context, typed]: Parameters<Run>): Promise<void> {
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  process.once("SIGINT", stop);
  await make(change, context, { ...typed, signal: stopping.signal }).finally(() => process.off("SIGINT", stop));
}

export const importCsv: Run = async (context, typed) => {
  const name = `${typed.file}`;
  const file = name === "-" ? undefined : await open(name).catch(fileError("read", name));
  const stats = await file?.stat();
  // A folder opens as a file does.
  if (stats?.isDirectory()) throw new CliError("failed", `Cannot read ${name}: it is a folder.`);
  const bytes = file?.createReadStream() ?? process.stdin;
  await makeUntilInterrupted(importFile, context, { ...typed, bytes, size: stats?.size });
};

export const repost: Run = (context, typed) => makeUntilInterrupted(repostLost, context, typed);
