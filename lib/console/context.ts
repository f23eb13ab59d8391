import type { Mode } from "../config/types.js";
import type { OperatorContext } from "../operations/context.js";

export interface ConsoleContext extends OperatorContext {
  readonly name: string;
  readonly mode: Mode;
  readonly canChange: boolean;
  /** The one that the pages show, so that a time with no zone can always be read. */
  readonly timeZone: string;
  /** A command as this user would type it. */
  command(words: string | readonly string[]): string;
}

/** A request that the console does not take, whatever it asks for. */
export class ConsoleError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}
