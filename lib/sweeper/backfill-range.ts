import { LISTED_DAYS } from "../stripe/event-list.js";

/** Of the events' creation. Stripe counts in seconds, and the seconds at both ends are included. */
export interface TimeRange {
  readonly fromMs: number;
  readonly toMs: number;
}

export interface RangeRequest {
  /** @default - the installation, or as far back as Stripe's list reaches if that is later */
  readonly fromMs?: number;
  /** @default - now */
  readonly toMs?: number;
  /** Without it the range starts at the installation at the earliest, since another system served the time before. */
  readonly beforeInstallation?: boolean;
}

export interface RangeWarning {
  readonly code: "past_retention" | "before_installation";
  readonly message: string;
}

const iso = (ms: number): string => new Date(ms).toISOString();

/** The part of a request that will be listed, which may be empty, and what to tell whoever asked. */
export function rangeOf(
  request: RangeRequest,
  installedAt: number,
  now: number,
): { readonly range: TimeRange; readonly warnings: RangeWarning[] } {
  const listedFrom = now - LISTED_DAYS * 86_400_000;
  const earliest = request.beforeInstallation ? listedFrom : Math.max(listedFrom, installedAt);
  const { toMs = now, fromMs = Math.min(earliest, toMs) } = request;
  if (!(fromMs <= toMs)) throw new RangeError("The range of a backfill must not end before it starts.");

  const warnings: RangeWarning[] = [];
  if (fromMs < listedFrom) {
    const message = `Stripe lists events for ${LISTED_DAYS} days, so those before ${iso(listedFrom)} cannot be recovered from its list.`;
    warnings.push({ code: "past_retention", message });
  }
  if (Math.max(fromMs, listedFrom) < installedAt) {
    const consequence = request.beforeInstallation
      ? "Earlier purchases grant too, even if a previous system served them, unless grantsFrom is set."
      : "Earlier events are left out.";
    const message = `The range starts before the installation at ${iso(installedAt)}. ${consequence}`;
    warnings.push({ code: "before_installation", message });
  }
  return { range: { fromMs: Math.max(fromMs, earliest), toMs }, warnings };
}
