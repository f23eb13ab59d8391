import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ageText } from "../../time-text.js";
import { refresh, shownParts } from "../live.js";
import { Callout } from "./basics.js";
import { Icon } from "./icon.js";

/** A read that is this late is not on its way as usual. */
const LATE_MS = 10_000;
const TICK_MS = 250;

/** How old the page's oldest part is, and whether it keeps up by itself. */
export function Age(): VNode {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  const parts = [...shownParts];
  const age = ageText(now - Math.min(now, ...parts.map(({ readAt = now }) => readAt)));
  // A part that failed before it had anything to show says so in its own place.
  const outage = parts.find(({ problem, readAt }) => problem?.outage === "unreachable" || (problem?.outage && readAt));
  const isHeld = parts.some(({ isHeld }) => isHeld);
  const why =
    outage?.problem?.message ??
    (isHeld && "A ticked row would leave the list, so the list waits. Refresh it, or untick them.");
  const isBehind = why || parts.some(({ dueAt = now }) => now > dueAt + LATE_MS);
  const isStill = parts.some(({ readAt, dueAt }) => readAt !== undefined && dueAt === undefined);
  const [tone, text] = isBehind ? ["bad", "Not updating"] : isStill ? ["plain", "Snapshot"] : ["good", "Up to date"];
  return (
    <>
      <p class={`age ${tone}`} title={isStill ? "It is costly to read, so it is not read again by itself." : undefined}>
        <strong>{text}</strong> <span>read {age}</span>
      </p>
      <button type="button" aria-label="Refresh" title="Refresh" onClick={refresh}>
        <Icon name="refresh" />
      </button>
      {why && (
        <div class="not-live" role="alert">
          <Callout tone="warn" title="This page is not live: it has stopped updating">
            <p>{why}</p>
          </Callout>
        </div>
      )}
    </>
  );
}
