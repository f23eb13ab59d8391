// A Stripe customer or an e-mail address leads from a person to the events that name neither their account nor their
// purchase. It counts only while it is theirs alone, since one customer can pay for two people.

type Fields = Readonly<Record<string, unknown>> | null | undefined;

const ADDRESS = /[\p{L}\p{N}_.+'%-]{1,64}@[\p{L}\p{N}-]{1,63}(?:\.[\p{L}\p{N}-]{1,63}){1,8}/gu;

export const texts = (values: readonly unknown[]): string[] =>
  values.filter((each) => typeof each === "string" && each !== "") as string[];

export const isAddress = (clue: string): boolean => clue.includes("@");

/** The buyer's addresses and customer, and not whatever a description or a shop's own metadata holds. */
export function buyerIn(object: Fields): string[] {
  const nested = [object?.customer_details, object?.billing_details].map((details) => (details as Fields)?.email);
  const [email, customer] = object?.object === "customer" ? [object.email, object.id] : [undefined, object?.customer];
  const addresses = texts([...nested, email, object?.customer_email, object?.receipt_email]);
  return [...addresses.map((each) => each.toLowerCase()), ...texts([customer])];
}

/** Whole ones only: ann@example.com is no part of joann@example.com. */
export function cluesIn(text: string): string[] {
  // In JSON, the letter of an escape would pass for the start of an address.
  const plain = text.replace(/\\[nrt]/g, " ");
  const addresses = (isAddress(plain) && plain.toLowerCase().match(ADDRESS)) || [];
  return [...addresses.flatMap((each) => [each, each.replace(/^['.-]+/, "")]), ...(plain.match(/\bcus_\w+/g) ?? [])];
}

export type StoredClues = Partial<Record<"learned" | "shared" | "moved", readonly string[]>>;

export class Clues {
  /** The address that was asked for, and the customers that are linked to the account or have that address. */
  readonly given = new Set<string>();
  /** Met in what is the person's. */
  readonly learned: Set<string>;
  /** Met in what is somebody else's. */
  readonly shared: Set<string>;
  /** Met in a purchase that has been moved away from the account. */
  readonly moved: Set<string>;

  constructor({ learned, shared, moved }: StoredClues = {}) {
    [this.learned, this.shared, this.moved] = [new Set(learned), new Set(shared), new Set(moved)];
  }

  /** Rises with each new clue, and when a learned one turns out to be given. */
  get size(): number {
    return new Set([...this.given, ...this.learned]).size + this.given.size;
  }

  get own(): string[] {
    return [...new Set([...this.given, ...this.learned])].filter((clue) => !this.isOthers(clue));
  }

  get stored(): StoredClues {
    return { learned: [...this.learned], shared: [...this.shared], moved: [...this.moved] };
  }

  in(text: string): string[] {
    return cluesIn(text).filter((clue) => this.given.has(clue) || this.learned.has(clue));
  }

  /** A link was a mistake if it has brought the account only a purchase that had to be moved. */
  isOthers(clue: string): boolean {
    return this.given.has(clue) ? this.moved.has(clue) && !this.learned.has(clue) : this.shared.has(clue);
  }
}
