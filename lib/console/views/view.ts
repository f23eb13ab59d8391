import * as v from "valibot";
import type { Report } from "../../operations/context.js";
import { checked, type Input } from "../../operations/inputs.js";
import type { ConsoleContext } from "../context.js";

/** What a page reads, from the query of its request. No view writes. */
export function view<Entries extends v.ObjectEntries, Result>(
  entries: Entries,
  read: (context: ConsoleContext, input: Input<Entries>, report: Report) => Promise<Result>,
): (context: ConsoleContext, query: unknown, report: Report) => Promise<Result> {
  return (context, query, report) => read(context, checked(v.object(entries), query), report);
}
