import type { Outcome } from "../operations/change.js";
import type { ChangeRequest } from "../operations/changes.js";

// What the server tells the pages. An answer is lines of JSON: any progress, and then a result or a problem.

export type { Tone } from "../operations/change.js";

/** On a refusal for the token: which run of the console this is. It is no secret. */
export const RUN_HEADER = "paidonce-run";
/** On every other answer with data: the key from which an open page works out a later run's token. */
export const KEY_HEADER = "paidonce-key";

/** The server writes a line at least this often, if only an empty one, so that silence means a fault. */
export const HEARTBEAT_MS = 5000;

export const UNKNOWN_OUTCOME =
  "It is not known whether the change was made. Confirming it again is safe: it takes effect only once.";

/** Something to do next: a page to open, a change to preview, or a command that only a terminal can run. */
export type Step = { readonly why?: string } & (
  | { readonly label: string; readonly href: string }
  | { readonly label: string; readonly change: ChangeRequest }
  | { readonly command: string }
);

export interface Progress {
  readonly text: string;
  /** From 0 to 1, if the end is known. */
  readonly share?: number;
}

export interface Problem {
  readonly message: string;
  readonly field?: string;
  /** Something was looked for and not found, which is no fault. */
  readonly isAbsence?: boolean;
  /** No answer to what was asked. If the console or its deployment was `unreachable`, asking again costs nothing. */
  readonly outage?: "unreachable" | "failed";
  /** When it is right to overrule this refusal, if that is possible. */
  readonly override?: string;
  /** The preview that was confirmed no longer holds. */
  readonly isOutdated?: boolean;
  readonly steps?: readonly Step[];
}

export type Line<Result> = { progress: Progress } | { result: Result } | { problem: Problem };

/** What a change would do, or has done. */
export interface Summary extends Omit<Outcome, "next" | "data" | "ending"> {
  readonly steps?: readonly Step[];
}

export interface Preview extends Summary {
  /** Of one that the server keeps: how long ago its search began. */
  readonly ageMs?: number;
  /** Absent if there is nothing to do. Only a ticket makes a change, so none is made unseen. */
  readonly offer?: { readonly ticket: string; readonly label: string };
}
