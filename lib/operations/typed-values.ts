import { MAX_AMOUNT } from "../config/limits.js";

// What an operator types or pastes, read in one way by the command line and the console.

export const AMOUNT_RULE = `Give a whole number with no separators, such as 100 or -100. It cannot be 0, or beyond ${MAX_AMOUNT}.`;

/** The address of an object's page in Stripe's Dashboard stands for its id. */
export function idIn(input: string): string {
  return /^https:\/\/dashboard\.stripe\.com\/(?:[^?#]*\/)?([a-z]+_\w+)/.exec(input.trim())?.[1] ?? input.trim();
}

/** Nothing if it breaks `AMOUNT_RULE`. */
export function amountIn(input: string): number | undefined {
  const text = input.normalize("NFKC").replace("\u2212", "-").trim();
  const amount = /^[+-]?\d+$/.test(text) ? Number(text) : 0;
  return amount !== 0 && Math.abs(amount) <= MAX_AMOUNT ? amount : undefined;
}
