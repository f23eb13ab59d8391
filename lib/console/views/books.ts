import { csvOf } from "../../operations/books/csv.js";
import { exportSheet } from "../../operations/books/export.js";
import { buildReport } from "../../operations/books/report.js";
import { SHEETS } from "../../operations/choices.js";
import { monthOrPeriod, oneOf } from "../../operations/inputs.js";
import { counted } from "../../operations/phrases.js";
import { periodIn } from "../../operations/times.js";
import { view } from "./view.js";

export const report = view(monthOrPeriod, (context, input, tell) =>
  buildReport(context, periodIn(context, input), (read) => tell(`Read ${counted(read, "account")}`)),
);

export const download = view({ sheet: oneOf(SHEETS), ...monthOrPeriod }, async (context, input) =>
  csvOf(exportSheet(context, input.sheet, periodIn(context, input))),
);
