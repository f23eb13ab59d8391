import { type ConsoleContext, ConsoleError, checked, type Report } from "../context.js";
import { CHANGE_INPUTS, type ChangeName } from "../inputs.js";
import type { Preview } from "../protocol.js";
import type { Tickets } from "../tickets.js";
import * as account from "./account.js";
import * as books from "./books.js";
import * as events from "./events.js";
import * as outbox from "./outbox.js";
import type { Planner } from "./plan.js";
import { assign, restore, sync, voidPurchase } from "./purchase.js";

const PLANNERS: { readonly [Name in ChangeName]: Planner<Name> } = {
  ...{ ...account, ...books, ...events, ...outbox },
  ...{ assign, restore, sync, void: voidPurchase },
};

export async function previewChange(
  context: ConsoleContext,
  tickets: Tickets,
  name: string,
  input: unknown,
  report: Report,
): Promise<Preview> {
  if (!Object.hasOwn(PLANNERS, name)) throw new ConsoleError(404, "The console makes no such change.");
  const planner = PLANNERS[name as ChangeName] as Planner<ChangeName>;
  const { action, ...summary } = await planner(context, checked(CHANGE_INPUTS[name as ChangeName], input), report);
  return { ...summary, offer: action && { label: action.label, ticket: tickets.issue(action.apply) } };
}
