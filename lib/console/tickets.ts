import { randomUUID } from "node:crypto";
import type { Report } from "../operations/context.js";
import { ConsoleError } from "./context.js";
import type { Summary } from "./protocol.js";

export const TICKET_LIFE_MS = 15 * 60_000;
const MAX_TICKETS = 200;

type Apply = (report: Report) => Promise<Summary>;

interface Ticket {
  readonly apply: Apply;
  readonly issuedAt: number;
  /** Of the latest request, since the page has given up on any before it. */
  report?: Report;
  run?: Promise<Summary>;
}

/** Changes that have been previewed. Each is made once: a second request joins the first, or gets its result. */
export class Tickets {
  readonly #tickets = new Map<string, Ticket>();

  issue(apply: Apply): string {
    const id = randomUUID();
    this.#tickets.set(id, { apply, issuedAt: Date.now() });
    const [oldest = id] = this.#tickets.keys();
    if (this.#tickets.size > MAX_TICKETS) this.#tickets.delete(oldest);
    return id;
  }

  /** The work goes on if its page is closed. */
  async redeem(id: string, report: Report): Promise<Summary> {
    const ticket = this.#tickets.get(id);
    if (!ticket || (!ticket.run && Date.now() - ticket.issuedAt > TICKET_LIFE_MS)) {
      throw new ConsoleError(410, "This preview is too old to act on. Preview the change again.");
    }
    ticket.report = report;
    ticket.run ??= ticket
      .apply((text, share) => ticket.report?.(text, share))
      .catch((error) => {
        // A failure may hide a success. Another try on this ticket has the same keys, so it cannot double that.
        ticket.run = undefined;
        throw error;
      });
    return ticket.run;
  }
}
