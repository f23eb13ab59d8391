import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ChangeRequest } from "../../operations/changes.js";
import type { ViewOf } from "../views/index.js";

/** A change, and the label of the button that opened it. */
export type Proposal = { readonly request: ChangeRequest; readonly title: string };

export interface Session extends ViewOf<"session"> {
  /** Opens a change's dialog. */
  propose(proposal: Proposal): void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export const useSession = (): Session => useContext(SessionContext) as Session;
