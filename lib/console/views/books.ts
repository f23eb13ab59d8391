import * as v from "valibot";
import { csvOf } from "../../operations/books/csv.js";
import { exportSheet } from "../../operations/books/export.js";
import { periodOfMonth } from "../../operations/books/period.js";
import { buildReport } from "../../operations/books/report.js";
import { listChanges } from "../../operations/journal.js";
import { limit, month } from "../inputs.js";
import { number } from "../number-text.js";
import { view } from "./view.js";

export const report = view(v.object({ month }), (context, input, tell) =>
  buildReport(context, periodOfMonth(input.month, context.timeZone), (read) =>
    tell(`Read ${number(read)} entries and purchases`),
  ),
);

const sheet = v.picklist(["entries", "purchases", "balances"]);

export const download = view(v.object({ sheet, month }), async (context, input) =>
  csvOf(exportSheet(context, input.sheet, periodOfMonth(input.month, context.timeZone))),
);

export const journal = view(v.object({ limit }), (context, input) => listChanges(context, input));
