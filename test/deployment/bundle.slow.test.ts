import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";
import { beforeAll, describe, expect, it } from "vitest";
import { bundleFunctions } from "../../lib/deployment/bundle.js";
import { loadedAtStart } from "../infra/chunks.js";
import { scratchFolder } from "../infra/scratch.js";

const CONFIG = `import { defineConfig } from "paidonce/config";
export default defineConfig({ catalog: { "a-sku-of-this-test": {} } });`;

const bundleIn = ({ folder, write }) => bundleFunctions({ configFile: write("config.ts", CONFIG), outDir: folder });

/** All of a function's folder. */
function read(file) {
  const names = readdirSync(dirname(file)).sort();
  return names.map((name) => `${name}\n${readFileSync(join(dirname(file), name), "utf8")}`).join("\n");
}

describe("bundleFunctions", () => {
  const [here, elsewhere] = [scratchFolder(), scratchFolder()];
  let bundles: Record<string, string>;
  beforeAll(() => {
    bundles = bundleIn(here);
  });

  it.each(["ingest", "consumer", "dispatcher", "sweeper", "api"])("gives %s a handler that needs only Node", (name) => {
    expect(bundles[name]).toBe(join(here.folder, name, "index.mjs"));
    const options = { bundle: true, packages: "external", format: "esm", write: false, metafile: true } as const;
    const [output] = Object.values(buildSync({ entryPoints: [bundles[name]], ...options }).metafile.outputs);
    expect(output.exports).toContain("handler");
    expect(output.imports.filter(({ path }) => !isBuiltin(path))).toEqual([]);
  });

  it("puts nothing of the console in any function", () => {
    const source = (file) => readFileSync(join(import.meta.dirname, "../../lib/console", file), "utf8");
    const sources = ["guards.ts", "routes.ts", "pages/token.ts", "pages/parts/plot.tsx"].map(source).join();
    const marks = ["require-trusted-types-for", "The console has no such route", "paidonce-token", "uplot", "preact"];
    expect(marks.filter((mark) => !sources.includes(mark))).toEqual([]);
    const code = Object.values(bundles).map(read).join();
    expect(marks.filter((mark) => code.includes(mark))).toEqual([]);
  });

  it("puts the configuration in the consumer, and not in ingest", () => {
    expect(read(bundles.consumer).includes("a-sku-of-this-test")).toBe(true);
    expect(read(bundles.ingest).includes("a-sku-of-this-test")).toBe(false);
  });

  it("has ingest start without the SDK's ways of signing in", () => {
    const code = loadedAtStart(bundles.ingest).join("");
    const signIn = "AssumeRoleWithWebIdentity";
    expect([read(bundles.ingest).includes(signIn), code.includes(signIn)]).toEqual([true, false]);
  });

  it("writes the same bytes wherever the configuration lies, and whatever an earlier build left", () => {
    mkdirSync(join(elsewhere.folder, "ingest"));
    elsewhere.write("ingest/chunk-OLD.mjs", "");
    const again = bundleIn(elsewhere);
    expect(Object.keys(bundles).filter((name) => read(bundles[name]) !== read(again[name]))).toEqual([]);
  });
});
