import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test } from "vitest";
import { dueItems } from "../../lib/aws/due.js";
import { startEngines } from "../../lib/local/engines.js";
import { all, books } from "./dynamo-writes.js";

describe("on disk", () => {
  async function folder() {
    const dataDir = await mkdtemp(join(tmpdir(), "paidonce-test-"));
    onTestFinished(() => rm(dataDir, { recursive: true }));
    return dataDir;
  }

  test("a kill in mid-write keeps every acknowledged transaction, and half of none", async () => {
    const dataDir = await folder();
    const acknowledged = [];
    for (const round of [1, 2, 3]) {
      const script = join(import.meta.dirname, "dynamo-writer.ts");
      const writer = spawn(process.execPath, ["--import", "tsx", script, dataDir, `${round}`], {
        stdio: ["ignore", "pipe", "inherit"],
      });
      const closed = once(writer, "close");
      for await (const id of createInterface(writer.stdout)) {
        if (acknowledged.push(id) >= round * 100) writer.kill("SIGKILL");
      }
      expect(await closed).toEqual([null, "SIGKILL"]);
    }

    const reopened = await startEngines({ dataDir });
    const kept = await reopened.createTable("ledger");
    const { count, ids } = await books(kept);
    const indexed = await all(dueItems(kept, "open", 0));
    await reopened.close();
    expect(ids).toEqual(expect.arrayContaining(acknowledged));
    expect(count).toBe(ids.length);
    expect(indexed.map(({ id }) => id).sort()).toEqual(ids.sort());
  });

  test("a folder has one user at a time", async () => {
    const dataDir = await folder();
    const first = await startEngines({ dataDir });
    await expect(startEngines({ dataDir })).rejects.toThrow("Another runner is using the data folder");
    await first.close();
    await (await startEngines({ dataDir })).close();
  });
});
