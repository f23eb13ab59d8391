import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { searchLink } from "../../links.js";
import { timeText } from "../../time-text.js";
import { type Address, navigate, returnToPlace } from "../address.js";
import { useSession } from "../session.js";
import type { Reading } from "../use-view.js";
import { Age } from "./age.js";
import { Icon, type IconName } from "./icon.js";
import { Failed, Working } from "./states.js";

const SECTIONS: readonly (readonly [name: string, icon: IconName, to: string, paths: RegExp])[] = [
  ["Overview", "overview", "/", /^\/$/],
  ["Events", "events", "/events", /^\/event/],
  ["Outbox", "outbox", "/outbox", /^\/outbox/],
  ["Books", "books", "/books", /^\/books/],
  ["Journal", "journal", "/journal", /^\/journal/],
];

const CLOCK_SLACK_MS = 3_600_000;

function SearchBox({ address }: { address: Address }) {
  const box = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  useEffect(() => setText(address.query.q ?? ""), [address]);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== "/" || (event.target as Element).closest("input, select, dialog")) return;
      event.preventDefault();
      box.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <search>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          navigate(searchLink(box.current?.value.trim() ?? ""));
        }}
      >
        <Icon name="search" />
        <input
          ref={box}
          type="search"
          aria-label="Search"
          aria-keyshortcuts="/"
          placeholder="Search by id, e-mail address or Dashboard link"
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
        <kbd>/</kbd>
      </form>
    </search>
  );
}

export function Frame({ address, children }: { address: Address; children: ComponentChildren }) {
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
    <div class="frame">
      <header class={`mode-band ${mode}`}>
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <strong>{mode === "live" ? "Live: real money" : "Test mode"}</strong>
        <span>{name}</span>
        {!canChange && <strong>Read-only</strong>}
      </header>
      <nav class="sections" aria-label="Sections">
        <span class="brand">
          <img src="/icon.svg" alt="" /> paidonce
        </span>
        {SECTIONS.map(([text, icon, to, paths]) => (
          <a key={to} href={to} aria-current={paths.test(address.path) ? "page" : undefined}>
            <Icon name={icon} /> {text}
          </a>
        ))}
        <p class="muted">
          Changes are recorded as {operator}. Times are in {timeZone}.
          {now - Date.now() > CLOCK_SLACK_MS && ` The clock has been moved to ${timeText(now, "date", timeZone)}.`}
        </p>
      </nav>
      <div class="content">
        <section class="tools" aria-label="Search and refresh">
          <SearchBox address={address} />
          <Age />
        </section>
        <main ref={main} tabIndex={-1}>
          {children}
        </main>
      </div>
    </div>
  );
}

/** All that shows until the server has accepted the token. */
export function Gate({ reading }: { reading: Reading<unknown> }) {
  return (
    <main class="gate">
      <h1 class="brand">
        <img src="/icon.svg" alt="" /> paidonce
      </h1>
      {reading.problem ? <Failed problem={reading.problem} /> : <Working />}
    </main>
  );
}
