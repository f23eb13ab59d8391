import { grantId } from "../billing/grants/given.js";
import type { Bonus, Credit } from "../billing/records.js";
import type { OtherItems } from "./migration.js";

// Formats 1 and 2 kept a purchase's credits by unit, and shared them among lots by date. Each share becomes a grant,
// under the id that its line has today. Lines that shared a lot stay one grant, and no price is known.

interface OldLot {
  readonly amount: number;
  readonly takenBack: number;
  readonly usableAtSeconds?: number;
  readonly expiresAtSeconds?: number;
  readonly subscriptionId?: string;
  readonly renewsAtSeconds?: number;
}

interface OldCredit {
  readonly unit: string;
  readonly granted: number;
  readonly takenBack: number;
  readonly lots?: readonly OldLot[];
}

interface OldTerms {
  readonly price?: string;
  readonly credits: readonly { readonly unit: string }[];
  readonly expires?: { readonly days?: number };
}

interface OldLine {
  readonly price: string;
  readonly proration?: boolean;
  readonly sign?: number;
  readonly period?: { readonly start: number; readonly end: number };
}

interface OldRecord {
  readonly facts: {
    readonly paid?: { readonly bySeconds?: number; readonly afterSeconds?: number };
    readonly lines?: readonly OldLine[];
    readonly lineItems?: readonly OldLine[];
  };
  readonly grant?: {
    readonly priceMinor: number;
    readonly terms: readonly OldTerms[];
    readonly credits: readonly (OldCredit | Credit)[];
    readonly bonuses?: readonly (Omit<Bonus, "id"> & { readonly expiresAtSeconds?: number })[];
  };
  readonly trialGrant?: { readonly credits: readonly (OldCredit | Credit)[] };
}

const DAY_SECONDS = 86_400;
const inMs = (seconds: number | undefined): number | undefined => seconds && Math.round(seconds * 1000);

/** The position of the line that gave most of a lot, as far as the record tells. */
function lineOf({ facts, grant }: OldRecord, unit: string, lot: OldLot): number {
  const from = lot.usableAtSeconds ?? facts.paid?.bySeconds ?? facts.paid?.afterSeconds ?? 0;
  const fits = ({ credits, expires }: OldTerms): boolean => {
    if (!credits.some((each) => each.unit === unit)) return false;
    if (!expires || lot.expiresAtSeconds === undefined) return !expires && lot.expiresAtSeconds === undefined;
    if (expires.days === undefined) return lot.subscriptionId !== undefined;
    return Math.abs(lot.expiresAtSeconds - from - (expires.days + 0.5) * DAY_SECONDS) < DAY_SECONDS;
  };
  const fit = ({ price, proration, sign, period }: OldLine): number => {
    if (!grant?.terms.some((terms) => terms.price === price && fits(terms))) return 0;
    const isItsTime = (lot.renewsAtSeconds ?? lot.usableAtSeconds ?? 0) < (period?.end ?? Infinity);
    return 1 + 4 * Number((sign === -1) === lot.amount < 0) + 2 * Number(isItsTime) + Number(!proration);
  };
  const scores = (facts.lines ?? facts.lineItems ?? []).map(fit);
  return Math.max(0, scores.indexOf(Math.max(...scores)));
}

function grantsOf(id: string, record: OldRecord, credit: OldCredit | Credit): Credit[] {
  if ("id" in credit) return [credit];
  const { unit, granted, takenBack, lots = [{ amount: granted, takenBack }] } = credit;
  const { grant, facts } = record;
  const isPaid = grant && (grant.priceMinor > 0 || facts.lines?.some(({ proration, sign }) => proration && sign));
  const counts = new Map<number, number>();
  return lots.map((lot) => {
    const line = lineOf(record, unit, lot);
    const month = counts.get(line) ?? 0;
    counts.set(line, month + 1);
    return {
      id: grantId(id, grant ? `${line}${month === 0 ? "" : `.${month}`}` : "t", unit),
      unit,
      granted: lot.amount,
      takenBack: lot.takenBack,
      source: isPaid ? "paid" : "free",
      usableAt: inMs(lot.usableAtSeconds),
      expiresAt: inMs(lot.expiresAtSeconds),
      subscriptionId: lot.subscriptionId,
      renewsAt: inMs(lot.renewsAtSeconds),
    };
  });
}

export function withGrants(record: OldRecord, _: OtherItems, id: string): object {
  const { grant, trialGrant } = record;
  const credits = (grant ?? trialGrant)?.credits.flatMap((credit) => grantsOf(id, record, credit));
  const bonuses = grant?.bonuses?.map(({ expiresAtSeconds, ...bonus }, position) => {
    return { id: grantId(id, `b${position}`, bonus.unit), expiresAt: inMs(expiresAtSeconds), ...bonus };
  });
  return {
    ...record,
    grant: grant && { ...grant, credits, bonuses },
    trialGrant: trialGrant && { ...trialGrant, credits },
  };
}
