import { account, entries, history, sales } from "./account.js";
import { report } from "./books.js";
import { event, events, journal, payload, row, rowData, rows } from "./lists.js";
import { activity, health, session } from "./overview.js";
import { search, trail } from "./trail.js";

export const VIEWS = {
  session,
  health,
  activity,
  account,
  sales,
  entries,
  history,
  search,
  trail,
  events,
  event,
  payload,
  rows,
  row,
  rowData,
  report,
  journal,
};

export type ViewName = keyof typeof VIEWS;
export type ViewOf<Name extends ViewName> = Awaited<ReturnType<(typeof VIEWS)[Name]>>;
