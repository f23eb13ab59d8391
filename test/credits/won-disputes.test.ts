import fc from "fast-check";
import { expect, it } from "vitest";
import { newAccount } from "./account.js";

const unit = "points";
const upTo = (max) => fc.integer({ min: 1, max });
const kinds = fc.constantFrom(
  "pack",
  "dated",
  "dated",
  "spend",
  "hold",
  "capture",
  "dispute",
  "dispute",
  "win",
  "refund",
);
const step = fc.record({ does: kinds, amount: upTo(9), pick: upTo(12), wait: upTo(5) });

/** The balance once every dispute is won and all has expired. Given what another life `afforded`, it has no disputes. */
function lifeOf(steps, afforded?) {
  const [account, packs, disputed, holds, paid] = [newAccount(), [], [], [], []];
  let now = 0;
  const win = (pack) => afforded || account.commit(now, [{ ...pack, mayForgive: "reversal" }]);
  for (const [n, { does, amount, pick, wait }] of steps.entries()) {
    now += 2 * wait;
    const own = { id: `${n}`, unit, amount };
    const oneOf = (list) => list.splice(pick % list.length, 1);
    if (does === "pack") packs.push(own);
    if (does === "pack") account.commit(now, [{ ...own, isFirst: true }]);
    if (does === "dated") account.commit(now, [{ ...own, isFirst: true, expiresAt: now + 2 * pick - 1 }]);
    if (does === "spend" && afforded?.[n] !== false) paid[n] = account.spend(now, unit, amount);
    if (does === "hold" && afforded?.[n] !== false) {
      paid[n] = account.hold(now, { ...own, timesOutAt: now + 4 * pick - 0.5 });
      if (paid[n]) holds.push(own);
    }
    if (does === "capture")
      for (const hold of oneOf(holds)) account.capture(now, hold.id, Math.min(amount, hold.amount));
    if (does === "win") oneOf(disputed).forEach(win);
    for (const pack of does === "dispute" || does === "refund" ? oneOf(packs) : []) {
      if (does === "dispute") disputed.push(pack);
      if (does === "refund" || !afforded) account.commit(now, [{ ...pack, amount: -pack.amount }]);
    }
  }
  disputed.forEach(win);
  return { paid, balance: account.read(now + 500).balances.get(unit) ?? 0 };
}

it("ends the same with disputes that are won as with none, whatever is spent, held or expires meanwhile", () => {
  const property = fc.property(fc.array(step, { minLength: 4, maxLength: 22, size: "max" }), (steps) => {
    const { paid, balance } = lifeOf(steps);
    expect(balance).toBe(lifeOf(steps, paid).balance);
  });
  fc.assert(property, { seed: 20270110, numRuns: 1500 });
});
