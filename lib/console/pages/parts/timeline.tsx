import type { VNode } from "preact";
import { reasonText } from "../../../operations/entry-text.js";
import { counted } from "../../../operations/phrases.js";
import { actionText, detailText } from "../../journal-text.js";
import { accountLink, eventLink, rowLink } from "../../links.js";
import { capitalized } from "../../number-text.js";
import type { Chapter } from "../../views/trail.js";
import { Badge, Credits, Id, Time, toneOf } from "./basics.js";

function Cause({ at, event, change, entries: [entry] }: Chapter): VNode {
  const posted = entry && !entry.eventId ? reasonText(entry) : "Posted";
  const title = change ? `${actionText(change)}, by ${change.operator}` : posted;
  const remarks = [
    event?.reason && capitalized(event.reason),
    event && event.deliveries > 1 && `Delivered ${event.deliveries} times`,
    change && detailText(change),
    change?.reason && `“${change.reason}”`,
  ].filter(Boolean);
  return (
    <>
      <div class="cause">
        <strong>{event ? <a href={eventLink(event.id)}>{event.type}</a> : <bdi>{title}</bdi>}</strong>
        {event && <Badge state={event.state} />}
        <Time at={at} as="second" />
      </div>
      {remarks.length > 0 && <p class="muted">{remarks.join(" · ")}</p>}
    </>
  );
}

function Effects({ entries, rows }: Chapter): VNode | null {
  if (entries.length + rows.length === 0) return null;
  return (
    <ul class="effects">
      {entries.map((entry) => (
        <li key={entry.key}>
          <Credits {...entry} /> {entry.amount > 0 ? "to" : "from"} <Id id={entry.account} to={accountLink} />
          {entry.eventId && <span class="muted">{reasonText(entry)}</span>}
          {entry.isDue && <span class="muted">Not posted yet</span>}
        </li>
      ))}
      {rows.map(({ id, kind, type, target, state, attempts }) => (
        <li key={id}>
          <a href={rowLink(id)}>{kind === "job" ? `The job ${target}` : `${type} to ${target}`}</a>
          <Badge state={state} />
          {attempts > 1 && <span class="muted">{counted(attempts, "attempt")}</span>}
        </li>
      ))}
    </ul>
  );
}

/** Oldest first. Each run of steps that changed nothing is folded into one line. */
export function Timeline({ chapters }: { chapters: readonly Chapter[] }): VNode {
  const runs: [Chapter, ...Chapter[]][] = [];
  for (const chapter of chapters) {
    const last = runs.at(-1);
    if (last?.[0].isQuiet && chapter.isQuiet) last.push(chapter);
    else runs.push([chapter]);
  }
  return (
    <ol class="timeline">
      {runs.map(([first, ...rest], position) =>
        first.isQuiet ? (
          <li key={position}>
            <details open={runs.length === 1}>
              <summary>{counted(1 + rest.length, "event")} that changed no balance or access</summary>
              {[first, ...rest].map((each) => (
                <Cause key={each.event?.id} {...each} />
              ))}
            </details>
          </li>
        ) : (
          <li key={position} class={toneOf(first.event?.state ?? "")}>
            <Cause {...first} />
            <Effects {...first} />
          </li>
        ),
      )}
    </ol>
  );
}
