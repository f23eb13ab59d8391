import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";

export const ASSET_TYPES: ReadonlyMap<string, string> = new Map([
  ["index.html", "text/html; charset=utf-8"],
  ["main.js", "text/javascript; charset=utf-8"],
  ["main.css", "text/css; charset=utf-8"],
  ["icon.svg", "image/svg+xml"],
]);

export type Assets = ReadonlyMap<string, Uint8Array>;

/** Where a package holds the pages, built. */
export const BUILT = join(import.meta.dirname, "built");

/** `source` is the folder of the pages. */
export async function buildAssets(source: string): Promise<Assets> {
  const { build } = await import("esbuild");
  const { outputFiles } = await build({
    absWorkingDir: source,
    entryPoints: ["index.html", "icon.svg", "main.tsx", "styles/main.css"],
    entryNames: "[name]",
    loader: { ".html": "copy", ".svg": "copy" },
    external: ["/icon.svg"],
    outdir: BUILT,
    format: "esm",
    target: "es2023",
    bundle: true,
    minify: true,
    write: false,
  });
  return new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
}

/** A checkout runs from source, and builds them in memory. */
export async function loadAssets(): Promise<Assets> {
  if (import.meta.filename.endsWith(".ts")) return buildAssets(join(import.meta.dirname, "pages"));
  const read = async (name: string): Promise<[string, Uint8Array]> => [name, await readFile(join(BUILT, name))];
  return new Map(await Promise.all([...ASSET_TYPES.keys()].map(read)));
}
