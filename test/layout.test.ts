import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, posix, sep } from "node:path";
import { describe, expect, it } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const ORDER = [
  "config",
  "credits",
  "billing",
  "migrations",
  "aws",
  "stripe",
  "ledger",
  "outbox",
  "handlers",
  "inbox",
  "apply",
  "sweeper",
  "selling",
  "operations",
  "api",
  "client",
  "deployment",
  "infra",
  "local",
  "testing",
  "console",
  "cli",
];

const read = (file) => readFileSync(join(ROOT, file), "utf8");
const folderOf = (file) => (file.startsWith("lib/") ? file.split("/")[1] : undefined);

function sources(folder) {
  const files = readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" });
  return files.filter((file) => /\.tsx?$/.test(file)).map((file) => `${folder}/${file.replaceAll(sep, "/")}`);
}

function sourceOf(target) {
  const file = target.replace(/\.js$/, ".ts");
  return existsSync(join(ROOT, `${file}x`)) ? `${file}x` : file;
}

/** Type imports count too, so this reads the text and not a bundler's graph. */
function importsOf(file) {
  const statement = /(?:^(?:import|export)\b[^;"`]*?\bfrom |^import |\bimport\(\s*)"([^"]+)"/gm;
  return [...read(file).matchAll(statement)].map(([, target]) =>
    target.startsWith(".") ? sourceOf(posix.join(posix.dirname(file), target)) : target,
  );
}

const pureSources = () => sources("lib").filter((file) => ["billing", "credits"].includes(folderOf(file)));
const edges = (files) => files.flatMap((file) => importsOf(file).map((target) => ({ file, target })));
const isOurs = (target) => /^(lib|bin|functions|test)\//.test(target);

function reachedFrom(files) {
  const reached = new Set(files);
  for (const file of reached) if (isOurs(file)) for (const target of importsOf(file)) reached.add(target);
  return [...reached];
}

/** Each circle as the path that closes it. */
function circlesIn(files, targetsOf) {
  const [finished, circles] = [new Set(), []];
  const visit = (file, path) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" -> "));
    else if (!finished.has(file)) {
      for (const target of new Set(targetsOf(file))) visit(target, [...path, file]);
      finished.add(file);
    }
  };
  for (const file of files) visit(file, []);
  return circles;
}

describe("the layout", () => {
  it("is read by this test: imports of values, of types, of packages and over several lines", () => {
    expect(importsOf("lib/infra/paidonce.ts")).toEqual(
      expect.arrayContaining(["lib/aws/schema.ts", "lib/config/types.ts", "constructs", "lib/deployment/functions.ts"]),
    );
  });

  it("has no folder in lib/ without a place in the order", () => {
    expect(sources("lib").filter((file) => !ORDER.includes(folderOf(file)))).toEqual([]);
  });

  it("lets a folder import only the folders before it", () => {
    const allowed = ({ file, target }) => ORDER.slice(0, ORDER.indexOf(folderOf(file)) + 1).includes(folderOf(target));
    const upwards = edges(sources("lib")).filter((edge) => isOurs(edge.target) && !allowed(edge));
    expect(upwards).toEqual([]);
  });

  it("has no circle of imports, of values or of types", () => {
    const sample = { a: ["b", "d"], b: ["c", "d"], c: ["b"], d: [] };
    expect(circlesIn(["a"], (file) => sample[file])).toEqual(["b -> c -> b"]);
    const files = ["lib", "functions", "bin"].flatMap(sources);
    expect(circlesIn(files, (file) => importsOf(file).filter(isOurs))).toEqual([]);
  });

  it("keeps SDKs and Node's modules out of the rules for billing and credits", () => {
    const pure = ["valibot", "@date-fns/tz"];
    expect(edges(pureSources()).filter(({ target }) => !isOurs(target) && !pure.includes(target))).toEqual([]);
  });

  it("keeps the clock, randomness and the environment out of the rules for billing and credits", () => {
    const impure =
      /\bDate\.now\b|\bDate\(\)|\bMath\.random\b|\b(?:performance|crypto|process)\.\w|\b(?:fetch|setTimeout)\(/;
    expect(pureSources().filter((file) => impure.test(read(file)))).toEqual([]);
  });

  it("keeps the stack, the local runner and the command line out of the functions", () => {
    const reached = reachedFrom(sources("functions"));
    expect(reached.filter((file) => ["infra", "local", "testing", "console", "cli"].includes(folderOf(file)))).toEqual(
      [],
    );
  });

  it("keeps the user's configuration out of ingest", () => {
    expect(reachedFrom(["functions/ingest.ts"])).not.toContain("paidonce-user-config");
  });

  it("needs CDK in infra/ alone, and infra/ nowhere else", () => {
    const reached = reachedFrom(sources("lib").filter((file) => folderOf(file) !== "infra"));
    expect(reached.filter((target) => /^(lib\/infra|aws-cdk-lib|constructs|cdk-nag)\b/.test(target))).toEqual([]);
  });
});
