import type { NoticeType } from "./notices.js";
import type { PerStage } from "./stages.js";

/** A URL that receives notifications. */
export interface Destination {
  /** `https`, or `http` on loopback. A live stack refuses loopback. */
  readonly url: PerStage<string>;
  /** @default - every `purchase.` type, `order.paid_twice` and `subscription.changed` */
  readonly types?: readonly NoticeType[];
  /**
   * At most 20.
   * @default 10
   */
  readonly timeoutSeconds?: number;
  /**
   * How many first attempts it gets at once. One retry may run beside them.
   * @default 2
   */
  readonly concurrency?: number;
}

export interface JobContext {
  /** The same on every attempt and resend. Pass it on to the mail provider, or to Stripe. */
  readonly idempotencyKey: string;
  /** From 1. */
  readonly attempt: number;
  /** Aborts when the job's time is up. */
  readonly signal: AbortSignal;
}

/** To succeed, return; text that is returned is kept with the attempt. To be tried again, throw. */
// biome-ignore lint/suspicious/noExplicitAny: each job declares the type of its own data
export type JobFunction = (data: any, context: JobContext) => unknown;

export interface Job extends Pick<Destination, "timeoutSeconds" | "concurrency"> {
  readonly run: JobFunction;
  /**
   * How long the receiver remembers a key. A job that cannot be retried within this long of its first attempt is
   * held for a person, since a failed attempt may have taken effect.
   * @default - the receiver never forgets
   */
  readonly deadlineSeconds?: number;
}

/** Thrown by a job to say that trying again cannot help. */
export class FinalFailure extends Error {
  override readonly name = "FinalFailure";
}

export type DestinationSettings = Required<Omit<Destination, "url">> & { readonly url: string };
export type JobSettings = Job & Required<Pick<Job, "timeoutSeconds" | "concurrency">>;
