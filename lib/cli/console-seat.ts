import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

// A runner's console comes back on the same port with the same key, so that its open pages can follow it.

const LIFE_MS = 7 * 86_400_000;

export interface Seat {
  readonly port: number;
  readonly key: string;
  readonly madeAt: number;
}

const fileOf = (runnerPort: number): string =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "paidonce", `console-${runnerPort}.json`);

export const newSeat = (port: number): Seat => ({ port, key: randomBytes(32).toString("hex"), madeAt: Date.now() });

export async function savedSeat(runnerPort: number): Promise<Seat | undefined> {
  const seat: Seat | undefined = await readFile(fileOf(runnerPort), "utf8")
    .then(JSON.parse)
    .catch(() => undefined);
  const isWhole = Number.isInteger(seat?.port) && /^\w{64}$/.test(`${seat?.key}`);
  return seat && isWhole && Date.now() - seat.madeAt < LIFE_MS ? seat : undefined;
}

/** Each port has a file, and a port may never be used again. */
async function removeOld(folder: string): Promise<void> {
  for (const name of (await readdir(folder)).filter((each) => /^console-\d+\.json$/.test(each))) {
    const file = join(folder, name);
    if (Date.now() - (await stat(file)).mtimeMs > LIFE_MS) await rm(file);
  }
}

/** Where it cannot be saved, pages only need the next run's link. */
export async function saveSeat(runnerPort: number, seat: Seat): Promise<void> {
  const file = fileOf(runnerPort);
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
    .then(() => writeFile(file, JSON.stringify(seat), { mode: 0o600 }))
    .then(() => removeOld(dirname(file)))
    .catch(() => undefined);
}
