import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ChangeRequest } from "../../operations/changes.js";
import type { ViewOf } from "../views/index.js";

export interface Session extends ViewOf<"session"> {
  /** Opens a change's dialog. */
  propose(request: ChangeRequest): void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export const useSession = (): Session => useContext(SessionContext) as Session;
