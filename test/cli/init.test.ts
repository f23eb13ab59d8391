import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { program } from "../../lib/cli/program.js";
import { loadSettings } from "../../lib/deployment/load-config.js";
import { scratchFolder } from "../infra/scratch.js";

const { folder, write } = scratchFolder();
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

async function init(file) {
  const stdout = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await program().parseAsync(["init", "--config", file], { from: "user" });
  return stdout.mock.calls.map(([text]) => text).join("");
}

describe("paidonce init", () => {
  it.each(["starter.ts", "starter.js", "new/folder/starter.mjs"])("writes %s, which loads", async (name) => {
    await init(join(folder, name));
    expect(loadSettings(join(folder, name)).mode).toBe("test");
  });

  it("has an example handler that is off, and loads once it is on", async () => {
    const file = join(folder, "example.ts");
    await init(file);
    const on = write("on.ts", readFileSync(file, "utf8").replace('// "purchase.paid"', '"purchase.paid"'));
    expect([file, on].map((each) => loadSettings(each).handlers.size)).toEqual([0, 1]);
  });

  it("gives the next command in a form that can be pasted", async () => {
    const file = join(folder, "next step.ts");
    expect(await init(file)).toContain(`paidonce dev --config '${file}'\n`);
  });

  it.each(["export default {};", ""])("leaves a file that holds %j as it is", async (text) => {
    const file = write("mine.ts", text);
    await expect(init(file)).rejects.toMatchObject({
      kind: "failed",
      message: expect.stringMatching(/already exists/),
    });
    expect(readFileSync(file, "utf8")).toBe(text);
  });

  it("writes nothing through a link", async () => {
    symlinkSync(join(folder, "elsewhere.ts"), join(folder, "link.ts"));
    await expect(init(join(folder, "link.ts"))).rejects.toThrow("already exists");
    expect(existsSync(join(folder, "elsewhere.ts"))).toBe(false);
  });

  it.each(["billing", "billing.json", "billing.ts/"])("refuses the name %j", async (name) => {
    await expect(init(join(folder, name))).rejects.toMatchObject({ kind: "usage" });
    expect(existsSync(join(folder, name))).toBe(false);
  });
});
