import { draw } from "./lots.js";
import { addToBalance, type HoldEnding, move, type OpenHold, type Wallet } from "./wallet.js";

/** Takes credits as a spend does, and remembers where they came from. */
export function openHold(wallet: Wallet, hold: Omit<OpenHold, "parts">): void {
  addToBalance(wallet, hold.unit, -hold.amount);
  wallet.holds = [...wallet.holds, { ...hold, parts: draw(wallet, hold.unit, hold.amount) }];
}

/** What is not captured returns to its own lots, and expires if they have. The next `advance` takes it there. */
export function endHold(wallet: Wallet, hold: OpenHold, ending: HoldEnding): void {
  const { id: holdId, unit, amount, parts } = hold;
  wallet.holds = wallet.holds.filter((other) => other !== hold);
  wallet.endedHolds.set(holdId, { ...ending, at: wallet.clock });
  // All of it comes back and the capture is a spend, so that the entries of each kind add up to what they say.
  move(wallet, { cause: ending.state === "timed_out" ? "timeout" : "release", unit, amount, holdId });
  move(wallet, { cause: "capture", unit, amount: -ending.captured, holdId });

  let toKeep = ending.captured;
  const returned = parts.flatMap((part) => {
    const kept = Math.min(toKeep, part.amount);
    toKeep -= kept;
    return kept < part.amount ? { at: wallet.clock, share: { ...part, amount: part.amount - kept } } : [];
  });
  wallet.pending.unshift(...returned);
}
