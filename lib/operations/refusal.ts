import type { NextStep } from "./context.js";

/** `usage`: what was asked cannot be done. `failed`: a part may have been done. `problems`: it needs a person first. */
export type RefusalKind = "usage" | "not_found" | "failed" | "problems";

interface Remedy {
  /** The input that is wrong. */
  readonly field?: string;
  /** When `force` is right, such as "the name is right". Absent if nothing overrules the refusal. */
  readonly override?: string;
  /** The plan that was confirmed no longer holds. */
  readonly isOutdated?: boolean;
  readonly next?: readonly NextStep[];
}

/** Why an operation did not do as asked, in words that suit both a terminal and a page. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly kind: RefusalKind;
  readonly remedy: Remedy;

  constructor(kind: RefusalKind, message: string, remedy: Remedy = {}, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
    this.remedy = remedy;
  }
}

export function unknownAccount(id: string): Refusal {
  return new Refusal("not_found", `The account ${id} has no history here.`, { override: "its id is right" });
}
