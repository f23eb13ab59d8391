import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { searchLink } from "../../links.js";
import { timeText } from "../../time-text.js";
import { type Address, navigate, returnToPlace } from "../address.js";
import { useListener } from "../live.js";
import { useSession } from "../session.js";
import type { Reading } from "../use-view.js";
import { Age } from "./age.js";
import { Choices } from "./basics.js";
import { Icon } from "./icon.js";
import { Failed, Working } from "./states.js";

const SECTIONS = [
  ["Overview", "/", /^\/$/],
  ["Events", "/events", /^\/event/],
  ["Outbox", "/outbox", /^\/outbox/],
  ["Books", "/books", /^\/books/],
  ["Journal", "/journal", /^\/journal/],
] as const;

const CLOCK_SLACK_MS = 3_600_000;

function SearchBox({ address }: { address: Address }): VNode {
  const box = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  useEffect(() => setText(address.query.q ?? ""), [address]);
  useListener("keydown", (event: KeyboardEvent) => {
    if (event.key !== "/" || (event.target as Element).closest("input, select, dialog")) return;
    event.preventDefault();
    box.current?.focus();
  });
  return (
    <search>
      <form onSubmit={() => navigate(searchLink(box.current?.value.trim() ?? ""))}>
        <Icon name="search" />
        <input
          ref={box}
          type="search"
          aria-label="Search"
          aria-keyshortcuts="/"
          placeholder="An id, an e-mail address or a Dashboard link ( / )"
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
      </form>
    </search>
  );
}

export function Frame({ address, children }: { address: Address; children: ComponentChildren }): VNode {
  const { mode, name, canChange, operator, timeZone, now } = useSession();
  const main = useRef<HTMLElement>(null);
  const page = `${address.path} ${address.query.id} ${address.query.q}`;
  const shown = useRef(page);
  // As a page load would. A filter or a range changes the address too, and keeps the place.
  useEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    main.current?.focus({ preventScroll: true });
    return returnToPlace(main.current as HTMLElement);
  }, [page]);
  return (
    <>
      <aside class={`actions band ${mode}`}>
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <strong>{mode === "live" ? "Live: real money" : "Test mode"}</strong>
        <span>{name}</span>
        {now - Date.now() > CLOCK_SLACK_MS && (
          <span>The clock has been moved to {timeText(now, "date", timeZone)}</span>
        )}
        {!canChange && <strong>Read-only</strong>}
      </aside>
      <header class="actions">
        <strong class="brand">paidonce</strong>
        <Choices label="Sections" links={SECTIONS.map(([text, to, paths]) => [text, to, paths.test(address.path)])} />
        <SearchBox address={address} />
        <Age />
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        {children}
      </main>
      <footer class="muted">
        Changes are recorded as {operator}. Times are in {timeZone}.
      </footer>
    </>
  );
}

/** All that shows until the server has accepted the token. */
export function Gate({ reading }: { reading: Reading<unknown> }): VNode {
  return (
    <main class="stack gate">
      <h1 class="brand">paidonce</h1>
      {reading.problem ? <Failed problem={reading.problem} /> : <Working />}
    </main>
  );
}
