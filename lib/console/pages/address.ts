import { useEffect, useState } from "preact/hooks";
import type { Query } from "../links.js";

export interface Address {
  readonly path: string;
  readonly query: Query;
  /** Both, as one text. */
  readonly whole: string;
}

function current(): Address {
  const { pathname, search } = location;
  return { path: pathname, query: Object.fromEntries(new URLSearchParams(search)), whole: pathname + search };
}

/** `replace` is for an address that only leads to another, so that Back does not lead forward again. */
export function navigate(to: string, { replace = false } = {}): void {
  history[replace || to === current().whole ? "replaceState" : "pushState"](null, "", to);
  dispatchEvent(new PopStateEvent("popstate"));
}

function followLink(event: MouseEvent): void {
  const to = (event.target as Element).closest("a")?.getAttribute("href");
  if (!to?.startsWith("/") || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(to);
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useEffect(() => {
    const listening = new AbortController();
    addEventListener("popstate", () => setAddress(current()), listening);
    addEventListener("click", followLink, listening);
    return () => listening.abort();
  }, []);
  return address;
}
