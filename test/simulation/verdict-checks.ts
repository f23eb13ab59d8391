import { isDeepStrictEqual } from "node:util";
import { Violation } from "./scheduler.js";

export function same(what, actual, expected) {
  if (isDeepStrictEqual(actual, expected)) return;
  throw new Violation("model", `${what} is ${JSON.stringify(actual)}, and should be ${JSON.stringify(expected)}`);
}

export function between(what, actual, least, most) {
  if (!(actual >= least && actual <= most))
    throw new Violation("model", `${what} is ${actual}, and should be from ${least} to ${most}`);
}
