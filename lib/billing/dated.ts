// Amounts of money, each at a time by Stripe's clock.

export interface Dated {
  readonly atSeconds: number;
  readonly amountMinor: number;
}

/** The earliest, up to this much in all. */
export function upTo<Each extends Dated>(list: readonly Each[], totalMinor: number): Each[] {
  let restMinor = totalMinor;
  return list
    .toSorted((a, b) => a.atSeconds - b.atSeconds)
    .flatMap((each) => {
      const amountMinor = Math.min(restMinor, each.amountMinor);
      restMinor -= amountMinor;
      return amountMinor > 0 ? { ...each, amountMinor } : [];
    });
}

/** Each part comes off what is dated at the same time. */
export function less<Each extends Dated>(list: readonly Each[], parts: readonly Dated[] = []): Each[] {
  const rests = new Map<number, number>();
  for (const { atSeconds, amountMinor } of parts) rests.set(atSeconds, (rests.get(atSeconds) ?? 0) + amountMinor);
  return list.flatMap((each) => {
    const restMinor = rests.get(each.atSeconds) ?? 0;
    rests.set(each.atSeconds, Math.max(0, restMinor - each.amountMinor));
    return each.amountMinor > restMinor ? { ...each, amountMinor: each.amountMinor - restMinor } : [];
  });
}

/** Without the earliest so much. */
export function beyond<Each extends Dated>(list: readonly Each[], amountMinor: number): Each[] {
  return less(list, upTo(list, amountMinor));
}
