// The rules as the manual gives them, done the slow way: it keeps every lot for ever, looks at each at every tick, and
// spends one credit at a time. It shares no code with lib/credits.

export function newModel() {
  const [lots, renewals, rest] = [[], [], {}];
  let [future, holds, clock] = [[], [], 0];

  const sum = (list, value) => list.reduce((all, each) => all + value(each), 0);
  const of = (unit) => lots.filter((lot) => lot.unit === unit);
  const name = (lot) => lot.subscriptionId ?? "";
  const live = (unit) =>
    of(unit)
      .filter((lot) => !lot.closed)
      .sort((a, b) => a.expiresAt - b.expiresAt || name(a).localeCompare(name(b)));
  const permanent = (unit) => (rest[unit] ?? 0) + sum(of(unit), (lot) => (lot.closed ? Math.min(0, lot.left) : 0));
  const balance = (unit) => permanent(unit) + sum(live(unit), (lot) => lot.left);
  const isOver = (lot) =>
    clock >= lot.expiresAt + (lot.graceMs ?? 0) ||
    renewals.some((renewal) => renewal.subscriptionId === lot.subscriptionId && renewal.renewsAt >= lot.expiresAt);

  function give(lot, unit, amount) {
    if (lot) lot.left += amount;
    else rest[unit] = (rest[unit] ?? 0) + amount;
  }
  function lotFor(share) {
    if (share.expiresAt === undefined) return undefined;
    const found = of(share.unit).find((lot) => lot.expiresAt === share.expiresAt && name(lot) === name(share));
    if (!found) lots.push({ ...share, left: 0, closed: isOver(share) });
    return found ?? lots.at(-1);
  }
  function closeWhatIsOver() {
    for (const unit of new Set(lots.map((lot) => lot.unit))) {
      const over = live(unit).filter(isOver);
      for (const lot of over.filter(({ left }) => left > 0)) {
        for (; lot.left > 0; lot.left--) {
          const owing = live(unit).find(({ left }) => left < 0);
          if (!owing && permanent(unit) >= 0) break;
          give(owing, unit, 1);
        }
        lot.closed = true;
      }
      for (const lot of over) lot.closed = true;
    }
  }
  function makeUsable(shares) {
    for (const share of shares) give(lotFor(share), share.unit, share.amount);
    for (const share of shares.filter(({ amount, renewsAt }) => amount > 0 && renewsAt !== undefined)) {
      renewals.push(share);
      closeWhatIsOver();
    }
  }
  function take(unit, amount) {
    return Array.from({ length: amount }, () => {
      const lot = live(unit).find(({ left }) => left > 0);
      give(lot, unit, -1);
      return lot;
    });
  }
  function end(hold, captured) {
    holds = holds.filter((other) => other !== hold);
    for (const lot of hold.from.slice(captured)) give(lot, hold.unit, 1);
  }
  function reach(now) {
    while (clock < now) {
      clock++;
      closeWhatIsOver();
      for (const hold of holds.filter(({ timesOutAt }) => timesOutAt === clock)) end(hold, 0);
      const beginning = future.filter(({ usableAt }) => usableAt === clock);
      future = future.filter(({ usableAt }) => usableAt > clock);
      const byLot = new Map();
      for (const share of beginning) {
        const key = `${share.unit} ${name(share)} ${share.expiresAt}`;
        byLot.set(key, { ...share, amount: share.amount + (byLot.get(key)?.amount ?? 0) });
      }
      makeUsable([...byLot.values()]);
    }
  }

  return {
    commit(now, shares) {
      reach(now);
      future.push(...shares.filter(({ usableAt }) => usableAt > now));
      makeUsable(shares.filter(({ usableAt = now }) => usableAt <= now));
    },
    spend(now, unit, amount, mayOverdraw = false) {
      reach(now);
      if (!mayOverdraw && balance(unit) < amount) return false;
      take(unit, amount);
      return true;
    },
    hold(now, hold) {
      reach(now);
      if (balance(hold.unit) < hold.amount) return false;
      holds.push({ ...hold, from: take(hold.unit, hold.amount) });
      return true;
    },
    capture(now, id, captured) {
      reach(now);
      const hold = holds.find((each) => each.id === id);
      if (hold) end(hold, captured);
      return hold !== undefined;
    },
    figures(now, unit) {
      reach(now);
      const amountOf = (each) => (each.unit === unit ? each.amount : 0);
      return {
        left: balance(unit),
        held: sum(holds, amountOf),
        toCome: sum(future, amountOf),
        expired: sum(of(unit), (lot) => (lot.closed ? Math.max(0, lot.left) : 0)),
      };
    },
  };
}
