import type { Key } from "../aws/keys.js";
import type { Queue } from "../aws/queue.js";
import type { Table } from "../aws/table.js";
import type { Inbox } from "../inbox/context.js";
import type { Outbox } from "../outbox/context.js";
import type { Target as Receiver } from "../outbox/targets.js";
import type { CallStripe } from "../stripe/client.js";
import type { TimeStyle } from "./phrases.js";

// Every operation takes this context, and returns data and next steps, or throws a `Refusal`. None prints.

type Queues = Readonly<Record<"queue" | "deadLetters", Queue>>;

/** The deployment that an operator works on. */
export interface OperatorContext extends TimeStyle {
  /** Who is working on it, for the journal. */
  readonly operator: string;
  readonly table: Table;
  readonly inbox: Inbox;
  readonly outbox: Outbox;
  readonly queues: Readonly<Record<"events" | "outbox", Queues>>;
  /** Stands in for SQS's move tasks, which the local queues lack. Returns how many messages moved. */
  readonly moveMessages?: (from: Queue, to: Queue) => Promise<number>;
  /** It throws if there is no API key. */
  stripe(): Promise<CallStripe>;
  /** Stripe's clock, if it is not the real time: a fake Stripe keeps the local runner's. */
  readonly stripeNow?: () => number;
  /** Absent if it is not set. Times are then written in UTC, and one that is typed with no zone is refused. */
  readonly timeZone?: string;
  /** Takes what a person should know before the work ends. */
  readonly remark?: (text: string) => void;
  /** The journal's rows for the change under way that have no outcome yet, and what its plan said. */
  readonly journaling?: { readonly open: Key[]; plan?: string };
}

type Dates = { readonly since?: string; readonly until?: string };
/** Events or outbox rows, by their ids or by a filter. `state` may be several, with commas between. */
type Chosen = { readonly ids?: readonly string[]; readonly state?: string };

/** A command, with its input as the operation takes it. */
export type Action =
  | { readonly action: "status" | "doctor" | "storeKey" | "previewBackfill" }
  | { readonly action: "show" | "sync" | "showRow" | "void"; readonly id: string }
  /** What only the command line does. */
  | { readonly action: "run"; readonly words: readonly string[] }
  | ({
      readonly action: "reprice";
      readonly sku: string;
      readonly purchase?: string;
      readonly oldProrations?: true;
    } & Dates)
  | ({
      readonly action: "reconcile";
      readonly fix?: true;
      readonly beforeInstallation?: boolean;
      readonly maxReads?: number;
    } & Dates)
  | { readonly action: "assign"; readonly id: string; readonly askFor: readonly ("account" | "sku" | "quantity")[] }
  | ({ readonly action: "listEvents" | "replay" | "dismiss"; readonly type?: string; readonly error?: string } & Chosen)
  | ({ readonly action: "listRows" | "resend" | "enable" } & Chosen & Partial<Receiver>)
  | { readonly action: "redrive"; readonly queue: keyof OperatorContext["queues"] };

/** What a person could do next. `why` leads up to the command or the button. */
export type NextStep = Action & { readonly why: string };

/** Says how far the work is. `share` is from 0 to 1, if the end is known. */
export type Report = (text: string, share?: number) => void;

/** For work that can do without Stripe. */
export function stripeIfAny(context: OperatorContext): Promise<CallStripe | undefined> {
  return context.stripe().catch(() => undefined);
}
