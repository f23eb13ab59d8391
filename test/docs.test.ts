import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";

// Every TypeScript block of the manual is written out and compiled. A block whose first line is `// name.ts` gets that
// name, so that another block of its page can import it. Those that are tests are run.

const root = join(import.meta.dirname, "..");
const out = join(root, ".paidonce", "docs");
rmSync(out, { recursive: true, force: true });

const read = (file) => readFileSync(join(root, file), "utf8");
const filesIn = (folder, pattern) =>
  readdirSync(join(root, folder), { recursive: true, encoding: "utf8" })
    .filter((file) => pattern.test(file))
    .map((file) => `${folder}/${file}`);

const manual = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", ...filesIn("docs", /\.md$/)];
// The guide imports as a Next.js app does, so test/guide/ compiles it, and runs it too.
const pages = manual.filter((page) => page !== "docs/saas.md");
const files = pages.flatMap((page) =>
  [...read(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => {
    const file = join(out, page, /^\/\/ ([\w./-]+\.ts)\n/.exec(code)?.[1] ?? `block-${index + 1}.ts`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, code);
    return file;
  }),
);

test("the manual's code compiles", () => {
  const project = {
    extends: join(root, "tsconfig.json"),
    compilerOptions: { moduleDetection: "force" },
    include: [],
    files,
  };
  writeFileSync(join(out, "tsconfig.json"), JSON.stringify(project));
  const tsc = join(root, "node_modules/typescript/bin/tsc");
  const { status, stdout, stderr } = spawnSync(process.execPath, [tsc, "-p", out], { encoding: "utf8" });
  expect(files).not.toEqual([]);
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: "", stderr: "" });
});

describe("the manual's tests", async () => {
  for (const file of files.filter((name) => name.endsWith(".test.ts"))) await import(file);
});

test("every link to a file or a heading leads to one", () => {
  const prose = (page) => read(page).replace(/^ *```.*?^ *```/gms, "");
  const anchorsOf = (page) =>
    [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const inManual = manual.flatMap((from) =>
    [...prose(from).matchAll(/\]\((?![a-z]+:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
      from,
      to: path ? join(dirname(from), path) : from,
      anchor,
    })),
  );
  const inSource = ["lib", "bin"]
    .flatMap((folder) => filesIn(folder, /\.(tsx?|js)$/))
    .flatMap((from) =>
      [...read(from).matchAll(/(docs\/[\w-]+\.md)(?:#([\w-]+))?/g)].map(([, to, anchor]) => ({ from, to, anchor })),
    );

  expect(inManual).not.toEqual([]);
  expect(inSource).not.toEqual([]);
  const broken = [...inManual, ...inSource].filter(
    ({ to, anchor }) => !existsSync(join(root, to)) || (anchor && !anchorsOf(to).includes(anchor)),
  );
  expect(broken).toEqual([]);
});
