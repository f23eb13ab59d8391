import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";
import { capitalized, signedNumber } from "../../number-text.js";
import type { Tone } from "../../protocol.js";
import { relativeText, type TimeStyle, timeText } from "../../time-text.js";
import { useSession } from "../session.js";
import { Icon } from "./icon.js";

interface Titled {
  readonly title: string;
  readonly actions?: ComponentChildren;
  readonly children?: ComponentChildren;
}

/** `kind` says what the title is the id of. */
export function Page({ title, kind, actions, children }: Titled & { kind?: string }) {
  const { mode } = useSession();
  useEffect(() => {
    document.title = `${title} · paidonce ${mode}`;
  }, [title, mode]);
  return (
    <>
      <div class="page-head">
        <h1>
          {kind && <span class="kind">{kind} </span>}
          <bdi>{title}</bdi>
        </h1>
        <div class="actions">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Card({ title, actions, children }: Titled) {
  return (
    <section class="card">
      <div class="card-head">
        <h2>{title}</h2>
        <div class="actions">{actions}</div>
      </div>
      {children}
    </section>
  );
}

/** An id that held one of these would turn the rest of its sentence around, amounts included. */
export const inOrder = (text: string): string =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

/** Whether the data around could not be read again. */
export const IsStale = createContext(false);

export function Callout({ tone, title, children }: Omit<Titled, "actions"> & { tone: Tone }) {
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

export function Empty({ title, children }: Omit<Titled, "actions">) {
  return (
    <div class="empty">
      <p class="headline">{title}</p>
      <p>{children}</p>
    </div>
  );
}

const TONES: Readonly<Record<Exclude<Tone, "plain">, readonly string[]>> = {
  good: ["applied", "sent", "succeeded", "paid", "active", "trialing"],
  warn: ["waiting", "retrying", "unmatched", "paused", "past_due", "partially_refunded", "unknown", "unpaid"],
  bad: ["dead", "failed", "held", "disputed", "void"],
};

export function toneOf(state: string): Tone {
  return (["good", "warn", "bad"] as const).find((tone) => TONES[tone].includes(state)) ?? "plain";
}

export function Badge({ state }: { state: string }) {
  return <span class={`badge ${toneOf(state)}`}>{capitalized(state.replaceAll("_", " "))}</span>;
}

export function Time({ at, as = "minute" }: { at: number | string; as?: TimeStyle | "relative" }) {
  const { timeZone, now } = useSession();
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={`${timeText(+date, "second", timeZone)} (${timeZone})`}>
      {as === "relative" ? relativeText(+date, now) : timeText(+date, as, timeZone)}
    </time>
  );
}

/** A long id is cut short by the style sheet alone, so all of it is copied and read out. */
export function Id({ id, to }: { id: string | null | undefined; to?: (id: string) => string }) {
  if (!id) return null;
  return to ? (
    <a class="id" href={to(id)} title={id}>
      {id}
    </a>
  ) : (
    <span class="id" title={id}>
      {id}
    </span>
  );
}

export function Credits({ amount, unit }: { amount: number; unit: string }) {
  return (
    <span class={amount > 0 ? "credits gain" : "credits"}>
      {signedNumber(amount)} {unit}
    </span>
  );
}

/** Those that have a value. */
export function Facts({ facts }: { facts: Readonly<Record<string, ComponentChildren>> }) {
  return (
    <Card title="Details">
      <dl class="facts">
        {Object.entries(facts)
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
    </Card>
  );
}

export function Figure({
  name,
  value,
  children,
}: { name: string; value: ComponentChildren } & Pick<Titled, "children">) {
  return (
    <div class="figure">
      <span class="muted">{name}</span>
      <strong>{value}</strong>
      {children && <span class="muted">{children}</span>}
    </div>
  );
}

interface ChoicesProps {
  readonly label: string;
  readonly links: readonly (readonly [text: string, to: string, isCurrent: boolean])[];
}

export function Choices({ label, links }: ChoicesProps) {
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
