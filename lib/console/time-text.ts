// Times as people write them, in the deployment's zone.

const STYLES = {
  day: { day: "numeric", month: "short" },
  date: { day: "numeric", month: "short", year: "numeric" },
  hour: { hour: "2-digit", minute: "2-digit" },
  minute: { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit" },
  second: { dateStyle: "medium", timeStyle: "medium" },
  month: { month: "long", year: "numeric" },
  shortMonth: { month: "short", year: "numeric" },
} satisfies Record<string, Intl.DateTimeFormatOptions>;

export type TimeStyle = keyof typeof STYLES;

export function timeText(ms: number, style: TimeStyle, timeZone: string): string {
  return new Date(ms).toLocaleString("en-GB", { ...STYLES[style], timeZone });
}

/** An axis may have several ticks in one minute or one day. Only the first of them is named. */
export function tickTexts(ticks: readonly number[], style: TimeStyle, timeZone: string): string[] {
  const texts = ticks.map((ms) => timeText(ms, style, timeZone));
  return texts.map((text, at) => (text === texts[at - 1] ? "" : text));
}

const SPANS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** "3 hours ago", "in 12 days". */
export function relativeText(ms: number, now: number): string {
  const [unit, length] = SPANS.find(([, each]) => Math.abs(ms - now) >= each) ?? [];
  if (unit === undefined) return "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.round((ms - now) / length), unit);
}

/** To the second at first: "4 s ago". */
export const ageText = (ms: number): string => (ms < 60_000 ? `${Math.ceil(ms / 1000)} s ago` : relativeText(0, ms));

export function durationText(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const [unit, length] = ms < 120_000 ? ["s", 1000] : ms < 7_200_000 ? ["min", 60_000] : ["h", 3_600_000];
  return `${Number((ms / length).toFixed(1))} ${unit}`;
}

/** Such as `2027-01`. */
export function monthAt(ms: number, timeZone: string): string {
  const part = (options: Intl.DateTimeFormatOptions): string =>
    new Date(ms).toLocaleString("en", { ...options, timeZone });
  return `${part({ year: "numeric" })}-${part({ month: "2-digit" })}`;
}

export const monthText = (month: string, style: TimeStyle = "month"): string =>
  timeText(Date.parse(`${month}-01T00:00Z`), style, "UTC");

export function monthsAfter(month: string, months: number): string {
  const date = new Date(`${month}-01T00:00Z`);
  return new Date(date.setUTCMonth(date.getUTCMonth() + months)).toISOString().slice(0, 7);
}
