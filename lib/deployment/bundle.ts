import { readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, extname, join, relative, resolve, sep } from "node:path";
import { unescape as unescaped } from "node:querystring";
import { fileURLToPath } from "node:url";
import { type BuildFailure, type BuildOptions, buildSync, formatMessagesSync } from "esbuild";
import { FUNCTION_NAMES, type FunctionName, RUN_HANDLERS } from "./functions.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** `.ts` in a checkout, `.js` once compiled. */
const EXTENSION = extname(fileURLToPath(import.meta.url));

/** The name under which the functions import the user's configuration. */
export const USER_CONFIG = "paidonce-user-config";

// CommonJS packages call `require` for Node's own modules, and an ES module has none.
const REQUIRE = 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);';

export const FUNCTION_FORMAT: BuildOptions = {
  outExtension: { ".js": ".mjs" },
  format: "esm",
  banner: { js: REQUIRE },
  // Minifying also drops the sources' paths, which would make an asset's hash depend on the machine.
  minify: true,
};

/** Stripe waits for this one to start, and it holds none of the user's code. */
export const INGEST_FORMAT: BuildOptions = {
  ...FUNCTION_FORMAT,
  // The SDK imports its ways of signing in when it needs them. In Lambda it never does, so their files stay unread.
  splitting: true,
  keepNames: false,
};

export interface BundleOptions {
  readonly configFile: string;
  readonly outDir: string;
}

/** Writes a folder for each function, and returns the path of its `index.mjs`. Equal sources give equal bytes. */
export function bundleFunctions({ configFile, outDir }: BundleOptions): Record<FunctionName, string> {
  const source = (name: string): string => join(ROOT, "functions", name + EXTENSION);
  // A chunk's name holds a hash. So an old one is not overwritten, and the hash must not depend on where the app runs.
  rmSync(resolve(outDir, "ingest"), { recursive: true, force: true });
  buildWithConfig(configFile, {
    ...INGEST_FORMAT,
    absWorkingDir: ROOT,
    entryPoints: { index: source("ingest") },
    outdir: resolve(outDir, "ingest"),
  });
  const others = FUNCTION_NAMES.filter((name) => name !== "ingest");
  const entryPoints = others.map((name) => ({ in: source(name), out: `${name}/index` }));
  const maps = { sourcemap: "external", sourcesContent: false } as const;
  buildWithConfig(configFile, { ...FUNCTION_FORMAT, ...maps, entryPoints, outdir: resolve(outDir) });
  for (const name of others) {
    const map = resolve(outDir, name, "index.mjs.map");
    // The map says where a handler threw.
    if (RUN_HANDLERS.includes(name)) trimMap(map, configFile);
    else rmSync(map);
  }
  const files = FUNCTION_NAMES.map((name) => [name, resolve(outDir, name, "index.mjs")]);
  return Object.fromEntries(files);
}

/** Leaves the names of the user's files, from the configuration's folder. Any other path would depend on the machine. */
function trimMap(file: string, configFile: string): void {
  const { version, sources, mappings } = JSON.parse(readFileSync(file, "utf8"));
  const ours = ["lib", "functions"].map((folder) => join(realpathSync(ROOT), folder, sep));
  const [mapFolder, home] = [dirname(realpathSync(file)), dirname(realpathSync(configFile))];
  const named = sources.map((source: string) => {
    const path = resolve(mapFolder, unescaped(source));
    const isOthers = path.includes(`${sep}node_modules${sep}`) || ours.some((folder) => path.startsWith(folder));
    return isOthers ? "" : relative(home, path).replaceAll(sep, "/");
  });
  writeFileSync(file, JSON.stringify({ version, sources: named, names: [], mappings }));
}

/** Runs esbuild, resolving modules one way for the check of a configuration and for the functions that run it. */
export function buildWithConfig(configFile: string, options: Omit<BuildOptions, "alias">): string {
  const file = resolve(configFile);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw Object.assign(new Error(`There is no configuration file at ${file}.`), { missingConfig: configFile });
  }
  try {
    const { outputFiles } = buildSync({
      bundle: true,
      platform: "node",
      // The local runner loads the same bundles, on the oldest Node that the package supports.
      target: "node20",
      mainFields: ["module", "main"],
      // Logs and stored events name an error, and users' errors often take their class's name.
      keepNames: true,
      logLevel: "silent",
      ...options,
      alias: { [USER_CONFIG]: file, "paidonce/config": join(ROOT, "lib", "config", `index${EXTENSION}`) },
    });
    return outputFiles?.[0]?.text ?? "";
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    const messages = formatMessagesSync(errors, { kind: "error" }).join("").trimEnd();
    throw new Error(`Could not build with the configuration ${file}:\n${messages}`);
  }
}
