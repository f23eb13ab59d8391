import type { Report } from "../../operations/context.js";
import { type ConsoleContext, ConsoleError } from "../context.js";
import * as account from "./account.js";
import { report } from "./books.js";
import { event, events, journal, payload, row, rowData, rows } from "./lists.js";
import * as overview from "./overview.js";
import { search, trail } from "./trail.js";

const VIEWS = { ...overview, ...account, search, trail, events, event, payload, rows, row, rowData, report, journal };

export type ViewName = keyof typeof VIEWS;
export type ViewOf<Name extends ViewName> = Awaited<ReturnType<(typeof VIEWS)[Name]>>;

export function readView(context: ConsoleContext, name: string, query: unknown, tell: Report): Promise<unknown> {
  if (!Object.hasOwn(VIEWS, name)) throw new ConsoleError(404, "The console has no such view.");
  return VIEWS[name as ViewName](context, query, tell);
}
