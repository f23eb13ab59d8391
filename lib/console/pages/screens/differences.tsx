import type { Query } from "../../links.js";
import { Card, Page } from "../parts/basics.js";
import { ChangeFlow } from "../parts/change.js";
import { monthsAfter } from "../time-text.js";
import { useMonth } from "./books.js";

export function Differences({ query }: { query: Query }) {
  const month = useMonth(query);
  const input = { since: `${month}-01`, until: `${monthsAfter(month, 1)}-01` };
  return (
    <Page kind="Books" title="Differences from Stripe">
      <Card title="Compare with Stripe">
        <p class="muted">
          This reads Stripe's payments of a period, and lists those that differ here. It needs an API key.
        </p>
        <ChangeFlow key={month} request={{ name: "reconcile", input: { ...input, fix: true } }} />
      </Card>
    </Page>
  );
}
