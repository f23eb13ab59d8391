import { isDeepStrictEqual } from "node:util";
import { styled } from "../../local/terminal.js";
import { signed } from "../../operations/phrases.js";
import type { RunnerClient } from "../../testing/runner-client.js";

export function heading(title: string): void {
  console.log(`\n${styled("bold", title)}`);
}

/** Something that was done, and the answer to it. */
export function step(action: string, answer: string): void {
  console.log(`   ${action.padEnd(48)} ${styled("cyan", answer)}`);
}

/** Prints what was read back, and ends the demo unless it is what had to happen. */
export function conclude(holds: boolean, found: string): void {
  console.log(`   ${holds ? styled("green", "✓") : styled("red", "✗")} ${found}`);
  if (!holds) throw new Error("That is not what should have happened.");
}

/** The entries that one purchase must have made. */
export interface Owed {
  readonly account: string;
  /** Null for spends. */
  readonly purchaseId: string | null;
  readonly amounts: readonly number[];
}

type Books = Pick<RunnerClient, "account" | "entries">;

/** Prints every entry, and throws unless they are exactly those owed and each balance is their sum. */
export async function showLedger(books: Books, owed: readonly Owed[]): Promise<void> {
  heading("The ledger");
  console.log(styled("dim", row("account", "reason", "points", "balance", "payment")));
  const found: string[] = [];
  let balanced = true;
  for (const account of new Set(owed.map((each) => each.account))) {
    let sum = 0;
    for (const { reason, amount, purchaseId } of await books.entries(account)) {
      sum += amount;
      console.log(row(account, reason, signed(amount), `${sum}`, styled("dim", purchaseId ?? "")));
      found.push(`${account} ${purchaseId} ${amount}`);
    }
    balanced &&= isDeepStrictEqual((await books.account(account)).balances, { points: sum });
  }
  const wanted = owed.flatMap((each) => each.amounts.map((amount) => `${each.account} ${each.purchaseId} ${amount}`));
  const exact = isDeepStrictEqual(found.sort(), wanted.sort());
  const payments = owed.filter(({ purchaseId }) => purchaseId).length;
  const verdict = exact ? "each took effect exactly once" : `the entries differ from the ${wanted.length} owed`;
  conclude(exact, `${payments} payments, ${found.length} entries: ${verdict}.`);
  conclude(balanced, `${balanced ? "Every" : "Not every"} balance is the sum of its entries.`);
}

function row(account: string, reason: string, amount: string, balance: string, payment: string): string {
  return `   ${account.padEnd(9)} ${reason.padEnd(13)} ${amount.padStart(6)} ${balance.padStart(9)}   ${payment}`.trimEnd();
}
