import { advance, changesOf, dueAtOf, openWallet } from "../../lib/credits/advance.js";
import { endHold, openHold } from "../../lib/credits/holds.js";
import { EMPTY_SCHEDULE, scheduleOf } from "../../lib/credits/wallet.js";

const add = (map, unit, amount) => map.set(unit, (map.get(unit) ?? 0) + amount);
const copy = (value) => JSON.parse(JSON.stringify(value));

/**
 * An account in memory, used as the ledger uses a stored one: a spend touches only the totals while nothing is due, a
 * commit leaves its shares pending, and a catch-up stores at most `maxWrites` things at a time.
 */
export function newAccount(maxWrites = Infinity) {
  let saved = { schedule: EMPTY_SCHEDULE, balances: new Map(), drawn: new Map(), pending: [] };
  let dueAt = Infinity;
  const [rows, movements] = [new Map(), []];

  function run(act) {
    for (const lookedUp = new Map(); ; ) {
      const wallet = openWallet(saved, lookedUp);
      const result = act(wallet);
      if (wallet.missing.size === 0) return [wallet, result];
      for (const id of wallet.missing) lookedUp.set(id, rows.get(id));
    }
  }
  function store(act) {
    const [wallet, result] = run(act);
    const { balances, pending } = wallet;
    saved = { schedule: copy(scheduleOf(wallet)), balances, drawn: new Map(), pending: copy(pending) };
    dueAt = dueAtOf(wallet) ?? Infinity;
    for (const [id, lot] of wallet.closed) rows.set(id, lot);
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
    commit(now, given, changes) {
      const shares = given.map((share) => (share.usableAt > now ? share : { ...share, usableAt: undefined }));
      for (const { unit, amount, usableAt } of shares) add(saved.balances, unit, usableAt ? 0 : amount);
      saved.pending.push(...(changes ?? changesOf(shares)).map((each) => ({ ...each, at: now })));
      dueAt = 0;
    },
    spend(now, unit, amount, mayOverdraw = false) {
      sweep(now);
      if (!mayOverdraw && (saved.balances.get(unit) ?? 0) < amount) return false;
      add(saved.balances, unit, -amount);
      add(saved.drawn, unit, amount);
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
