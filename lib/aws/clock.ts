export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  /** The time of Stripe and of receivers, where a local runner or a test has moved `now` ahead of it. */
  readonly realNow?: () => number;
}

/** The local runner's threads keep how far ahead they are under this symbol. No variable, item or request sets it. */
export const AHEAD_SYMBOL = "paidonce.local.aheadMs";

/** The real time, except in a thread of the local runner. */
export function functionClock(): Clock {
  const aheadMs = Reflect.get(globalThis, Symbol.for(AHEAD_SYMBOL)) as (() => number) | undefined;
  return aheadMs ? clockAhead(aheadMs) : { now: Date.now };
}

export function clockAhead(aheadMs: () => number): Required<Clock> {
  return { now: () => Date.now() + aheadMs(), realNow: () => Date.now() };
}

export function realTime({ now, realNow = now }: Clock): number {
  return realNow();
}
