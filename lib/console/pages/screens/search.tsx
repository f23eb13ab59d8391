import { useEffect } from "preact/hooks";
import type { Query } from "../../links.js";
import { navigate } from "../address.js";
import { Empty, Page } from "../parts/basics.js";
import { Loaded, Working } from "../parts/states.js";
import { ChangeButton } from "../parts/steps.js";
import { useView } from "../use-view.js";
import { TrailView } from "./purchase.js";

function Results({ q }: { q: string }) {
  const reading = useView("search", { q });
  const page = reading.data?.page;
  useEffect(() => {
    if (page) navigate(page, { replace: true });
  }, [page]);
  return <Loaded reading={reading}>{({ found }) => (found ? <TrailView trail={found} /> : <Working />)}</Loaded>;
}

export function Search({ query: { q } }: { query: Query }) {
  if (q) {
    const erase = q.includes("@") && (
      <ChangeButton change={{ name: "erase", input: { email: q } }} look="danger">
        Erase
      </ChangeButton>
    );
    return (
      <Page kind="Search" title={q} actions={erase}>
        <Results q={q} />
      </Page>
    );
  }
  return (
    <Page title="Search">
      <Empty title="Paste whatever you have into the box above">
        An account, an order number, any of Stripe's ids, a link to its Dashboard, or the buyer's e-mail address.
      </Empty>
    </Page>
  );
}
