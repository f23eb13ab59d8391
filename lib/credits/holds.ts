import { draw, lastOf } from "./spending.js";
import { addTo, type HoldEnding, type KeptGrant, move, type OpenHold, type Wallet } from "./wallet.js";

/** Takes credits as a spend does, and remembers where they came from. */
export function openHold(wallet: Wallet, hold: Omit<OpenHold, "parts">): void {
  addTo(wallet.balances, hold.unit, -hold.amount);
  const parts = draw(wallet, hold.unit, hold.amount).map(({ id, amount }) => ({ id, amount }));
  wallet.holds = [...wallet.holds, { ...hold, parts }];
}

/**
 * What is not captured goes back to its own grants, and the next `advance` takes it there. A capture above the hold
 * takes the rest as a spend does, even into a debt.
 */
export function endHold(wallet: Wallet, hold: OpenHold, { state, captured }: HoldEnding, reason?: string): void {
  const { id: holdId, unit, amount } = hold;
  const parts = hold.parts.map((part) => ({ ...(wallet.grants.get(part.id) as KeptGrant), ...part }));
  wallet.holds = wallet.holds.filter((other) => other !== hold);
  // All of it comes back and the capture is a spend, so that the entries of each kind add up to what they say.
  move(wallet, { cause: state === "timed_out" ? "timeout" : "release", unit, amount, holdId });
  move(wallet, { cause: "capture", unit, amount: -captured, holdId, reason });

  const left = Math.max(0, amount - captured);
  const beyond = captured > amount ? draw(wallet, unit, captured - amount, "paid") : [];
  const taken = [...lastOf(parts, left, amount).reverse(), ...beyond];
  wallet.endedHolds.set(holdId, { state, captured, at: wallet.clock, taken });
  for (const back of lastOf(parts, 0, left)) wallet.pending.unshift({ back, holdId });
}
