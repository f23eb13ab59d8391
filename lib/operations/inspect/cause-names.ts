import { digest } from "../../aws/keys.js";
import type { Failure } from "../../inbox/event-item.js";

/** A word that differs between two failures of one cause: an id, a number or an address, but not a place in a file. */
const isParticular = (word: string): boolean => /[\d@]|^\W*[a-z]+_\w*[A-Z]/.test(word) && !/\.\w+:\d+\.$/.test(word);

/** The same for two texts that differ only in such words. */
export function gistOf(text = ""): string {
  const words = text.split(/\s+/).filter((word) => !isParticular(word));
  return Buffer.from(digest(words.join(" ")), "base64url").toString("hex", 0, 3);
}

/** What `--error` takes for one cause: where it failed, and then that together with what the handler said. */
export function causeNames({ errorClass, errorMessage, errorDetail }: Failure): [wide: string, narrow: string] {
  const wide = `${errorClass}-${gistOf(errorMessage)}`;
  return [wide, `${wide}-${gistOf(errorDetail)}`];
}

/** A class matches any failure that an event remembers, and a cause's name only its last. */
export function hasError(failures: readonly Failure[], error: string): boolean {
  const last = failures.at(-1);
  return failures.some(({ errorClass }) => errorClass === error) || (!!last && causeNames(last).includes(error));
}
