/** The lines, and the lists of lines, that apply. */
export function linesOf(...parts: readonly (string | readonly string[] | false | undefined)[]): string[] {
  return parts.flatMap((part) => part || []);
}
