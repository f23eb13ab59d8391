import type { Finding } from "./output.js";

/** What one of the checks of `doctor` or `smoke` has found. */
export type Result = Omit<Finding, "check">;

export const ok = (detail: string): Result => ({ status: "ok", detail });
export const skipped = (detail: string, fix?: string): Result => ({ status: "skipped", detail, fix });
export const warning = (detail: string, fix: string): Result => ({ status: "warning", detail, fix });
export const problem = (detail: string, fix?: string): Result => ({ status: "problem", detail, fix });

/** The faults that were found, or else that all is well. */
export function orOk(faults: readonly (Result | false | undefined)[], detail: string): Result[] {
  const found = faults.flatMap((fault) => fault || []);
  return found.length > 0 ? found : [ok(detail)];
}
