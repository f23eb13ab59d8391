import type { Fact } from "../billing/facts.js";
import type { Inbox } from "../inbox/context.js";
import { acceptOwn } from "../inbox/own-events.js";
import type { ObjectKind } from "../stripe/facts.js";

// An operator's change goes through the inbox, as an event of its own. Each request returns the id of that event.

/** Asks for an object to be read from Stripe and applied. */
export function requestSync(inbox: Inbox, kind: ObjectKind, id: string): Promise<string> {
  return acceptOwn(inbox, "paidonce.sync", { object: kind, id }, null);
}

/** Adds a fact that only an operator can state, such as that a purchase is void. */
export function requestCorrection(inbox: Inbox, action: "assign" | "void" | "reprice", fact: Fact): Promise<string> {
  return acceptOwn(inbox, `paidonce.${action}`, { object: fact.kind, id: fact.id }, { facts: [fact] });
}
