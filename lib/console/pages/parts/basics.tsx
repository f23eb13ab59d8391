import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useEffect } from "preact/hooks";
import type { Value } from "../../../operations/inspect/details.js";
import { spaced } from "../../../operations/phrases.js";
import { accountLink, searchLink } from "../../links.js";
import { capitalized, signedNumber } from "../../number-text.js";
import type { Tone } from "../../protocol.js";
import { type TimeStyle, timeText } from "../../time-text.js";
import { useSession } from "../session.js";
import { Icon } from "./icon.js";

interface Titled {
  readonly title: string;
  readonly actions?: ComponentChildren;
  readonly children?: ComponentChildren;
}

/** `kind` says what the title is the id of. */
export function Page({ title, kind, actions, children }: Titled & { kind?: string }): VNode {
  const { mode } = useSession();
  useEffect(() => {
    document.title = `${title} · paidonce ${mode}`;
  }, [title, mode]);
  return (
    <>
      <div class="head">
        <h1>
          {kind && <span class="kind">{kind} </span>}
          <bdi>{title}</bdi>
        </h1>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </>
  );
}

export function Card({ title, actions, children }: Titled): VNode {
  return (
    <section class="card">
      <div class="head">
        <h2>{title}</h2>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

/** An id that held one of these would turn the rest of its sentence around, amounts included. */
const inOrder = (text: string): string =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

/** Whether the data around could not be read again. */
export const IsStale = createContext(false);

export function Callout({ tone = "plain", title, children }: Omit<Titled, "actions"> & { tone?: Tone }): VNode {
  return (
    <div class={`callout ${tone}`}>
      <Icon name={tone} />
      <div>
        <p class="headline">{inOrder(useContext(IsStale) ? `When last read: ${title}` : title)}</p>
        {children}
      </div>
    </div>
  );
}

const TONES: Readonly<Record<Exclude<Tone, "plain">, readonly string[]>> = {
  good: ["applied", "sent", "succeeded", "paid", "active", "trialing"],
  warn: [
    "waiting",
    "retrying",
    "unmatched",
    "paused",
    "past_due",
    "partially_refunded",
    "unknown",
    "paid_twice",
    "unpaid",
  ],
  bad: ["dead", "failed", "held", "disputed", "void"],
};

export function toneOf(state: string): Tone {
  return (["good", "warn", "bad"] as const).find((tone) => TONES[tone].includes(state)) ?? "plain";
}

export function Badge({ state }: { state: string }): VNode {
  return <span class={`badge ${toneOf(state)}`}>{capitalized(spaced(state))}</span>;
}

export function Time({ at, as = "minute" }: { at: number | string; as?: TimeStyle }): VNode {
  const { timeZone } = useSession();
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={`${timeText(+date, "second", timeZone)} (${timeZone})`}>
      {timeText(+date, as, timeZone)}
    </time>
  );
}

/** A long id is cut short by the style sheet alone, so all of it is copied and read out. */
export function Id({ id, to = searchLink }: { id?: string | null; to?: (id: string) => string }): VNode | null {
  if (!id) return null;
  return (
    <a class="id" href={to(id)} title={id}>
      {id}
    </a>
  );
}

export function shown(value: Value = ""): ComponentChildren {
  if (typeof value === "string") return value;
  return "id" in value ? <Id id={value.id} to={value.isAccount ? accountLink : searchLink} /> : <Badge {...value} />;
}

export function Credits({ amount, unit, look }: { amount: number; unit: string; look?: string }): VNode {
  return <span class={`credits ${look ?? (amount > 0 ? "gain" : "")}`}>{`${signedNumber(amount)} ${unit}`}</span>;
}

export function Figure({ name, value, note }: { name: string; value: string; note?: string | false }): VNode {
  return (
    <div class="card figure">
      <span class="muted">{name}</span>
      <strong>{value}</strong>
      <span class="muted">{note}</span>
    </div>
  );
}

type Choice = readonly [text: string, to: string, isCurrent: boolean];

export function Choices({ label, links }: { label: string; links: readonly Choice[] }): VNode {
  return (
    <nav class="choices" aria-label={label}>
      {links.map(([text, to, isCurrent]) => (
        <a key={to} href={to} aria-current={isCurrent ? "true" : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

export function Paragraphs({ texts, look }: { texts: readonly string[]; look?: string }): VNode | null {
  const paragraphs = texts.map((text) => <p key={text}>{inOrder(text)}</p>);
  return texts.length > 0 ? <div class={look}>{paragraphs}</div> : null;
}
