import { unescape as percentDecoded } from "node:querystring";

const decoded = (text: string): string => text.replace(/(%[\da-f]{2})+/gi, (run) => percentDecoded(run));

/**
 * A request's target as an HTTP API hands it to a function. AWS does not document this. Captures of real requests
 * (github.com/hotsock/voker, `ingress-paths.json`) show the path decoded, cut at a `?` that this reveals, and decoded
 * again. They also show a path refused for a `%` that starts no escape, which is left as it is here.
 */
export function delivered(target: string): { rawPath: string; rawQueryString: string; wasCut: boolean } {
  // Not `new URL`, which would resolve an id of ".." as a step up the path.
  const [path = "", ...query] = target.split("?");
  const [kept = "", ...dropped] = decoded(path).split("?");
  return { rawPath: decoded(kept), rawQueryString: query.join("?"), wasCut: dropped.length > 0 };
}
