import type * as v from "valibot";
import { type ConsoleContext, checked, type Report } from "../context.js";

/** What a page reads, from the query of its request. No view writes. */
export type View<Result> = (context: ConsoleContext, query: unknown, report: Report) => Promise<Result>;

export function view<Schema extends v.GenericSchema, Result>(
  schema: Schema,
  read: (context: ConsoleContext, input: v.InferOutput<Schema>, report: Report) => Promise<Result>,
): View<Result> {
  return (context, query, report) => read(context, checked(schema, query), report);
}
