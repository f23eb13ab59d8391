import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { basename } from "node:path";

// A bundle is minified, so a stack says nothing to its reader. The bundler leaves a map beside it that names the
// user's files and no others. It is read at the first error, so that no ordinary start pays for it.

const FRAME = /^\s+at (?:.*? \()?(?:async )?(.+?):(\d+):(\d+)\)?$/gm;
/** Where this file lies if it is not bundled, as in the test kit. */
const LIBRARY = new URL("..", import.meta.url).pathname;

let map: SourceMap | undefined;

function inBundle(line: number, column: number): string | undefined {
  map ??= new SourceMap(JSON.parse(readFileSync(new URL(`${import.meta.url}.map`), "utf8")));
  const origin = map.findOrigin(line, column);
  return "fileName" in origin && origin.fileName ? `${origin.fileName}:${origin.lineNumber}` : undefined;
}

/** The innermost line of the user's own code that an error came through, such as `paidonce.config.ts:12`. */
export function thrownAt(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const isBundled = import.meta.url.endsWith(".mjs");
  try {
    // The message comes first, and may hold anything.
    for (const [, file = "", line, column] of (error.stack ?? "").replace(error.message, "").matchAll(FRAME)) {
      if (file === import.meta.url && isBundled) {
        const place = inBundle(Number(line), Number(column));
        if (place) return place;
      } else if (!isBundled && !file.includes(LIBRARY) && !/^node:|node_modules|^evalmachine/.test(file)) {
        return `${basename(file)}:${line}`;
      }
    }
  } catch {
    // The error is reported without its place.
  }
  return undefined;
}
