import { useEffect, useState } from "preact/hooks";
import type { Problem } from "../protocol.js";

// How fresh the parts of the open page are, and the waits between their reads.

export interface Freshness {
  /** When what it shows was asked for, on the browser's clock. */
  readonly readAt?: number;
  /** When it is next read by itself. Absent if it is too costly for that. */
  readonly dueAt?: number;
  /** It stands still, since newer data would drop a ticked row. */
  readonly isHeld?: boolean;
  readonly problem?: Problem;
}

const signals = new EventTarget();
const parts = new Set<Freshness>();

/** Reads all that is shown again, costly or not. */
export const refresh = (): void => void signals.dispatchEvent(new Event("refresh"));

/** Rises at each refresh. */
export function useRefreshes(): number {
  const [count, setCount] = useState(0);
  useEffect(() => {
    const listening = new AbortController();
    signals.addEventListener("refresh", () => setCount((old) => old + 1), listening);
    return () => listening.abort();
  }, []);
  return count;
}

/** Counts a part towards its page's age for as long as it is shown. */
export function useAge({ readAt, dueAt, isHeld, problem }: Freshness): void {
  useEffect(() => {
    const part = { readAt, dueAt, isHeld, problem };
    parts.add(part);
    signals.dispatchEvent(new Event("parts"));
    return () => {
      parts.delete(part);
      signals.dispatchEvent(new Event("parts"));
    };
  }, [readAt, dueAt, isHeld, problem]);
}

/** Renders again each second, since they age. */
export function useParts(): Freshness[] {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const tick = (): void => setTicks((old) => old + 1);
    const timer = setInterval(tick, 1000);
    signals.addEventListener("parts", tick);
    return () => {
      clearInterval(timer);
      signals.removeEventListener("parts", tick);
    };
  }, []);
  return [...parts];
}

/** Runs `act` after `ms`, or later if the page is hidden then. */
export function whenDue(ms: number, act: () => void, signal: AbortSignal): void {
  const ifShown = (): void => {
    if (signal.aborted) return;
    if (document.hidden) document.addEventListener("visibilitychange", ifShown, { once: true });
    else act();
  };
  setTimeout(ifShown, ms);
}
