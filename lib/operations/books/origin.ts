import { digest } from "../../aws/keys.js";

// The `exported_from` cell of a balance. By it, an import knows credits that are already here.

export interface Origin {
  /** The time that the balance is of. */
  readonly at: number;
  /** The place of the account's first entry, which no other account or deployment has. */
  readonly firstEntry: string;
  /** Of the account's id, which a spreadsheet may have changed since. */
  readonly mark: string;
}

export const markOf = (account: string): string => digest(account).slice(0, 6);

export function originText({ at, mark, firstEntry }: Origin): string {
  return `${at}/${mark}/${firstEntry}`;
}

export function originIn(text: string): Origin | undefined {
  const [, at, mark = "", firstEntry] = /^(\d{1,14})\/([\w-]{6})\/([\w-]{1,100})$/.exec(text) ?? [];
  return firstEntry === undefined ? undefined : { at: Number(at), mark, firstEntry };
}
