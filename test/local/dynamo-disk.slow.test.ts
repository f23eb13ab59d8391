import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { marshall } from "@aws-sdk/util-dynamodb";
import { describe, expect, onTestFinished, test } from "vitest";
import { dueItems } from "../../lib/aws/due.js";
import { updateOf } from "../../lib/aws/expression.js";
import { updateItem } from "../../lib/aws/table.js";
import { startEngines } from "../../lib/local/engines.js";
import { ALIKE, all, books } from "./dynamo-writes.js";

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

  test("an earlier release's index gets back the row that it lost, and keeps none that is stale", async () => {
    const dataDir = await folder();
    const first = await startEngines({ dataDir });
    await first.createTable("ledger");
    await first.close();
    const plainDynalite = `
      const [path, items] = process.argv.slice(1);
      const store = require("dynalite/db").create({ path });
      const put = require("node:util").promisify(require("dynalite/actions/putItem"));
      store.db.open().then(async () => {
        await store.db.del("paidonce~whole-index-keys");
        for (const Item of JSON.parse(items)) await put(store, { TableName: "ledger", Item });
        await store.db.close();
      });`;
    const items = JSON.stringify(ALIKE.map((item) => marshall(item)));
    execFileSync(process.execPath, ["-e", plainDynalite, join(dataDir, "table"), items]);

    const engines = await startEngines({ dataDir });
    onTestFinished(() => engines.close());
    const table = await engines.createTable("ledger");
    const due = async () => (await all(dueItems(table, "open", 0))).map(({ id }) => id).sort();
    expect(await due()).toEqual(ALIKE.map(({ id }) => id).sort());
    for (const { pk, sk } of ALIKE) await updateItem(table, updateOf({ pk, sk }, { set: { lane: undefined } }));
    expect(await due()).toEqual([]);
  });

  test("a folder has one user at a time", async () => {
    const dataDir = await folder();
    const first = await startEngines({ dataDir });
    await expect(startEngines({ dataDir })).rejects.toThrow("Another runner is using the data folder");
    await first.close();
    await (await startEngines({ dataDir })).close();
  });
});
