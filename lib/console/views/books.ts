import { csvOf } from "../../operations/books/csv.js";
import { exportSheet } from "../../operations/books/export.js";
import { buildReport } from "../../operations/books/report.js";
import { SHEETS } from "../../operations/choices.js";
import { monthOrPeriod, oneOf } from "../../operations/inputs.js";
import { listChanges } from "../../operations/journal.js";
import { periodIn } from "../../operations/times.js";
import { count } from "../number-text.js";
import { limit, view } from "./view.js";

export const report = view(monthOrPeriod, (context, input, tell) =>
  buildReport(context, periodIn(context, input), (read) => tell(`Read ${count(read, "account")}`)),
);

export const download = view({ sheet: oneOf(SHEETS), ...monthOrPeriod }, async (context, input) =>
  csvOf(exportSheet(context, input.sheet, periodIn(context, input))),
);

export const journal = view({ limit }, (context, input) => listChanges(context, input));
