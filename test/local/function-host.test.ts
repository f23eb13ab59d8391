import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hostFunction } from "../../lib/local/function-host.js";
import { startGateway } from "../../lib/local/gateway.js";

async function host(timeoutSeconds = 30) {
  const folder = await mkdtemp(join(tmpdir(), "paidonce-test-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const file = join(folder, "index.mjs");
  await writeFile(
    file,
    `export async function handler(event) {
      if (event === "exit") process.exit(3);
      while (event === "spin");
      return { body: JSON.stringify({ event, env: process.env }) };
    }`,
  );
  const hosted = await hostFunction({ name: "echo", file, timeoutSeconds, env: { ONLY: "this" }, onLine() {} });
  onTestFinished(() => hosted.close());
  return hosted;
}

test("a function that dies is replaced, and sees only its own variables", async () => {
  const { invoke } = await host();
  await expect(invoke("exit")).rejects.toThrow("exited with code 3");
  expect(JSON.parse((await invoke("hello")).body)).toEqual({ event: "hello", env: { ONLY: "this" } });
});

test("a function that overruns is stopped", async () => {
  await expect((await host(0.1)).invoke("spin")).rejects.toThrow("timed out");
});

test("the gateway passes on the decoded path and the raw bytes, and refuses what has no route or is too large", async () => {
  const { invoke } = await host();
  const gateway = await startGateway(0, (_, event) => invoke(event));
  onTestFinished(() => gateway.close());
  const post = (path, body) => fetch(gateway.url + path, { method: "POST", body });
  const { event } = await (await post("/v1/accounts/a%2Fb?cursor=c%20d", Buffer.from([255]))).json();
  expect(event).toMatchObject({ rawPath: "/v1/accounts/a/b", body: "/w==", isBase64Encoded: true });
  expect(event.rawQueryString).toBe("cursor=c%20d");
  expect((await post("/webhook", "x".repeat(1_100_000))).status).toBe(200);
  expect((await post("/webhook", "x".repeat(7_000_000))).status).toBe(413);
  expect((await post("/other", "")).status).toBe(404);
  await expect(startGateway(Number(new URL(gateway.url).port), invoke)).rejects.toThrow("is in use");
});
