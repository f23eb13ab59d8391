import { advance, dueAtOf, openWallet, pendingAt, scheduleOf } from "../../lib/credits/advance.js";
import { endHold, openHold } from "../../lib/credits/holds.js";
import { draw } from "../../lib/credits/spending.js";
import { addTo, EMPTY_SCHEDULE } from "../../lib/credits/wallet.js";

const copy = (value) => JSON.parse(JSON.stringify(value));

/**
 * An account in memory, used as the ledger uses a stored one: a spend touches only the totals while nothing is due, a
 * commit leaves its changes pending, and a catch-up stores at most `maxWrites` things at a time.
 */
export function newAccount(maxWrites = Infinity) {
  let saved = { schedule: EMPTY_SCHEDULE, balances: new Map(), drawn: new Map(), pending: [] };
  let dueAt = Infinity;
  const [rows, movements, committed] = [new Map(), [], []];

  function run(act) {
    for (const traces = new Map(); ; ) {
      const wallet = openWallet(saved, traces);
      const result = act(wallet);
      if ([...wallet.lookedUp.keys()].every((id) => traces.has(id))) return [wallet, result];
      for (const [id, { unit }] of wallet.lookedUp)
        traces.set(id, { closed: rows.get(id), history: committed.filter((change) => change.unit === unit) });
    }
  }
  function store(act) {
    const [wallet, result] = run(act);
    const { balances, pending } = wallet;
    dueAt = dueAtOf(wallet) ?? Infinity;
    saved = { schedule: copy(scheduleOf(wallet)), balances, drawn: new Map(), pending: copy(pending) };
    for (const [id, grant] of wallet.closed) rows.set(id, grant);
    movements.push(...wallet.movements);
    return result;
  }
  function sweep(now) {
    while (dueAt <= now) store((wallet) => advance(wallet, now, maxWrites));
  }
  function change(now, act) {
    sweep(now);
    return store((wallet) => advance(wallet, now) && act(wallet));
  }

  return {
    movements,
    sweep,
    read: (now) => run((wallet) => advance(wallet, now))[0],
    /** A grant is paid unless it says otherwise. One with no id is known by its dates. */
    commit(now, given, others = []) {
      const grants = given.map((each) => ({
        id: JSON.stringify([each.unit, each.subscriptionId, each.renewsAt, each.expiresAt]),
        source: "paid",
        ...each,
        usableAt: each.usableAt > now ? each.usableAt : undefined,
      }));
      for (const { unit, amount, usableAt } of grants) addTo(saved.balances, unit, usableAt ? 0 : amount);
      committed.push(...grants.map((grant) => ({ ...grant, at: now })));
      saved.pending.push(
        ...pendingAt(now, [...grants.map(({ mayForgive, ...grant }) => ({ grant, mayForgive })), ...others]),
      );
      dueAt = 0;
    },
    spend(now, unit, amount, mayOverdraw = false) {
      sweep(now);
      if (!mayOverdraw && (saved.balances.get(unit) ?? 0) < amount) return false;
      if (mayOverdraw) {
        return change(now, (wallet) => {
          addTo(wallet.balances, unit, -amount);
          return draw(wallet, unit, amount).length > 0;
        });
      }
      addTo(saved.balances, unit, -amount);
      addTo(saved.drawn, unit, amount);
      return true;
    },
    hold: (now, hold) =>
      change(now, (wallet) => {
        const enough = (wallet.balances.get(hold.unit) ?? 0) >= hold.amount;
        if (enough) openHold(wallet, hold);
        return enough;
      }),
    capture: (now, id, captured) =>
      change(now, (wallet) => {
        const hold = wallet.holds.find((each) => each.id === id);
        if (hold) endHold(wallet, hold, { state: "captured", captured });
        return hold !== undefined;
      }),
  };
}
