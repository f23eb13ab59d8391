import * as account from "./account.js";
import { report } from "./books.js";
import { event, events, journal, payload, row, rowData, rows } from "./lists.js";
import * as overview from "./overview.js";
import { search, trail } from "./trail.js";

export const VIEWS = {
  ...overview,
  ...account,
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
