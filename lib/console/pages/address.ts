import { useState } from "preact/hooks";
import type { Query } from "../links.js";
import { refresh, useListener } from "./live.js";

/** `whole` is the path and the query, as one text. */
export type Address = { readonly path: string; readonly query: Query; readonly whole: string };

function current(): Address {
  const { pathname, search } = location;
  const query: Query = Object.fromEntries(new URLSearchParams(search));
  return { path: pathname, query, whole: pathname + search };
}

/** `replace` is for an address that only leads to another, so that Back does not lead forward again. */
export function navigate(to: string, { replace = false } = {}): void {
  const isNew = !replace && to !== current().whole;
  if (isNew) history.replaceState({ scrollY }, "");
  // The same search, filter or link again.
  else if (!replace) refresh();
  history[isNew ? "pushState" : "replaceState"](null, "", to);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Scrolls to where this page was left. A browser tries before the data has come, when the page is too short. */
export function returnToPlace(content: HTMLElement): () => void {
  const top: number = history.state?.scrollY ?? 0;
  const sizes = new ResizeObserver(() => {
    scrollTo(0, top);
    if (!content.querySelector("progress")) sizes.disconnect();
  });
  scrollTo(0, top);
  if (top > 0) sizes.observe(content);
  return () => sizes.disconnect();
}

function followLink(event: MouseEvent): void {
  const to = (event.target as Element).closest("a")?.getAttribute("href");
  if (!to?.startsWith("/") || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(to);
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useListener("popstate", () => setAddress(current()));
  useListener("click", followLink);
  // No form loads a page.
  useListener("submit", (event) => event.preventDefault());
  return address;
}
