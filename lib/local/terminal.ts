import { styleText } from "node:util";

// How the local runner speaks to whoever started it.

/** A problem that the user can put right. */
export class LocalError extends Error {
  override readonly name = "LocalError";
}

export type Style = "bold" | "dim" | "green" | "yellow" | "red" | "cyan";

/** Plain text unless the output is a terminal that wants colour. */
export function styled(style: Style, text: string): string {
  return styleText(style, text, { stream: process.stdout, validateStream: true });
}
