import { useEffect, useState } from "preact/hooks";
import type { Problem } from "../protocol.js";

// How fresh the parts of the open page are.

export interface Freshness {
  /** When what it shows was asked for, on the browser's clock. */
  readonly readAt?: number;
  /** When it is next read by itself. Absent if it is too costly for that. */
  readonly dueAt?: number;
  /** It stands still, since newer data would drop a ticked row. */
  readonly isHeld?: boolean;
  readonly problem?: Problem;
}

export const shownParts = new Set<Freshness>();

/** Counts a part towards its page's age for as long as it is shown. */
export function useAge(part: Freshness): void {
  useEffect(() => {
    shownParts.add(part);
    return () => void shownParts.delete(part);
  });
}

/** Listens on the window for as long as the component is shown. */
export function useListener<Heard extends Event>(type: string, listener: (event: Heard) => void): void {
  useEffect(() => {
    addEventListener(type, listener as EventListener);
    return () => removeEventListener(type, listener as EventListener);
  }, []);
}

/** Reads all that is shown again, costly or not. */
export const refresh = (): void => void dispatchEvent(new Event("refresh"));

/** Rises at each refresh. */
export function useRefreshes(): number {
  const [count, setCount] = useState(0);
  useListener("refresh", () => setCount((old) => old + 1));
  return count;
}
