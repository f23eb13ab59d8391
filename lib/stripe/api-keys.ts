import type { Mode } from "../config/types.js";

/** How a secret or restricted key starts, as a pattern. `rkcs_` is the key of a sandbox that Stripe's CLI made. */
export const KEY_PREFIXES: Readonly<Record<Mode, string>> = { test: "(?:sk|rk|rkcs)_test_", live: "(?:sk|rk)_live_" };

/** Nothing if it is no such key. */
export function modeOfKey(key: string): Mode | undefined {
  return (["test", "live"] as const).find((mode) => new RegExp(`^${KEY_PREFIXES[mode]}`).test(key));
}
