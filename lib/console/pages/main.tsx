import { type FunctionComponent, render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Query } from "../links.js";
import { useAddress } from "./address.js";
import { refresh } from "./live.js";
import { Callout, IsStale, Page } from "./parts/basics.js";
import { ChangeDialog } from "./parts/change.js";
import { Frame, Gate } from "./parts/frame.js";
import { Account } from "./screens/account.js";
import { Books, Differences } from "./screens/books.js";
import { Event, Row } from "./screens/item.js";
import { Events, Journal, Outbox } from "./screens/lists.js";
import { Overview } from "./screens/overview.js";
import { Purchase, Search } from "./screens/purchase.js";
import { type Proposal, SessionContext } from "./session.js";
import { takeToken } from "./token.js";
import { useView } from "./use-view.js";

const SCREENS: Readonly<Record<string, FunctionComponent<{ query: Query }>>> = {
  "/": Overview,
  "/search": Search,
  "/account": Account,
  "/purchase": Purchase,
  "/events": Events,
  "/event": Event,
  "/outbox": Outbox,
  "/outbox/row": Row,
  "/books": Books,
  "/books/differences": Differences,
  "/journal": Journal,
};

function NoSuchPage(): VNode {
  return (
    <Page title="No such page">
      <Callout title="The console has nothing at this address">Search for an id, or choose a section above.</Callout>
    </Page>
  );
}

function Console(): VNode {
  const address = useAddress();
  const [proposal, propose] = useState<Proposal>();
  // Read for each page, since it holds the deployment's clock.
  const session = useView("session", {}, address.whole);
  useEffect(() => propose(undefined), [address]);
  if (!session.data) return <Gate reading={session} />;
  const Screen = SCREENS[address.path] ?? NoSuchPage;
  // It runs on in an outage, so that nothing stays "just now".
  const now = session.data.now + (session.problem ? Date.now() - (session.readAt ?? 0) : 0);
  return (
    <SessionContext.Provider value={{ ...session.data, now, propose }}>
      <Frame address={address}>
        <IsStale.Provider value={session.problem !== undefined}>
          <Screen key={address.query.id} query={address.query} />
        </IsStale.Provider>
      </Frame>
      {proposal && <ChangeDialog {...proposal} onClose={() => propose(undefined)} />}
    </SessionContext.Provider>
  );
}

takeToken();
// A new run's link, opened in an old run's tab, changes only the fragment.
addEventListener("hashchange", () => takeToken() && refresh());
render(<Console />, document.getElementById("console") as HTMLElement);
