import { useState } from "preact/hooks";
import { href, type Query } from "../../links.js";
import { monthsAfter } from "../../time-text.js";
import { navigate } from "../address.js";
import { Card, Page } from "../parts/basics.js";
import { ChangeFlow } from "../parts/change.js";
import { fieldsOf } from "../parts/change-forms.js";
import { Field } from "../parts/field.js";
import { useSession } from "../session.js";
import { useMonth } from "./books.js";

/** The address names the comparison, which the server keeps, so that Back and a reload do not read Stripe's lists again. */
function PeriodForm({ period }: { period: Query }) {
  const [values, setValues] = useState(period);
  return (
    <form
      class="filters"
      onSubmit={(event) => {
        event.preventDefault();
        navigate(href("/books/differences", { ...values, comparison: crypto.randomUUID() }));
      }}
    >
      {fieldsOf({ name: "reconcile", input: {} }, useSession()).map((spec) => (
        <Field
          key={spec.name}
          spec={{ ...spec, hint: undefined }}
          value={values[spec.name] ?? ""}
          onInput={(value) => setValues((old) => ({ ...old, [spec.name]: value }))}
        />
      ))}
      <button type="submit" class="primary">
        Compare
      </button>
    </form>
  );
}

export function Differences({ query }: { query: Query }) {
  const [month, { timeZone }] = [useMonth(query), useSession()];
  const { comparison, since, until } = query;
  const period = comparison ? { since, until } : { since: `${month}-01`, until: `${monthsAfter(month, 1)}-01` };
  return (
    <Page kind="Books" title="Differences from Stripe">
      <Card title="Compare with Stripe">
        <p class="muted">
          This reads Stripe's payments of a period, and lists those that differ here. It needs an API key. Days begin in{" "}
          {timeZone}.
        </p>
        <PeriodForm key={comparison ?? month} period={period} />
      </Card>
      {comparison && (
        <Card title="What differs">
          <ChangeFlow
            key={comparison}
            keptAs={comparison}
            request={{ name: "reconcile", input: { ...period, fix: true } }}
          />
        </Card>
      )}
    </Page>
  );
}
