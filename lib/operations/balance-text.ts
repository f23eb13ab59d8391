import { sum } from "../billing/money.js";
import { toComeOf, type Wallet } from "../credits/wallet.js";
import { grouped, signed } from "./phrases.js";

// How a plan and its result speak of credits, so that the two can be compared word for word.

/** Of one unit: what can be spent, and what is paid for in months that have not begun. */
export interface Credits {
  readonly usable: number;
  readonly toCome: number;
}

export function toComeIn({ grants }: Wallet, unit: string): number {
  return sum([...grants.values()].map((grant) => (grant.unit === unit ? toComeOf(grant) : 0)));
}

export function balanceText({ usable, toCome = 0 }: Pick<Credits, "usable"> & Partial<Credits>): string {
  return `${grouped(usable)}${usable < 0 ? " (a debt)" : ""}${toCome === 0 ? "" : `, and ${grouped(toCome)} to come`}`;
}

export function changeText(unit: string, { usable, toCome }: Credits): string {
  if (toCome === 0) return usable === 0 ? `no change in ${unit}` : `${signed(usable)} ${unit}`;
  return `${usable === 0 ? "" : `${signed(usable)} ${unit}, and `}${signed(toCome)} ${usable === 0 ? `${unit} ` : ""}to come`;
}
