import { useContext, useEffect, useState } from "preact/hooks";
import { href, type Query } from "../links.js";
import type { Problem, Progress } from "../protocol.js";
import type { ViewName, ViewOf } from "../views/index.js";
import { call, problemIn } from "./requests.js";
import { SessionContext } from "./session.js";

export interface Reading<Data> {
  readonly data?: Data;
  readonly problem?: Problem;
  readonly progress?: Progress;
  readonly isBusy: boolean;
  retry(): void;
}

/** Reads a view, and again after each change. Old data stays meanwhile, but never that of another subject. */
export function useView<Name extends ViewName>(name: Name, query: Query = {}, again?: unknown): Reading<ViewOf<Name>> {
  type State = Omit<Reading<ViewOf<Name>>, "retry"> & { readonly subject: string };
  const [path, subject] = [href(`view/${name}`, query), href(name, { ...query, limit: undefined })];
  const revision = useContext(SessionContext)?.revision;
  const [tries, setTries] = useState(0);
  const [state, setState] = useState<State>({ subject, isBusy: true });
  useEffect(() => {
    const reading = new AbortController();
    const { signal } = reading;
    const update = (more: Partial<State>): void => {
      if (signal.aborted) return;
      setState((old) => ({ data: old.subject === subject ? old.data : undefined, subject, isBusy: true, ...more }));
    };
    update({});
    call<ViewOf<Name>>(path, { signal, onProgress: (progress) => update({ progress }) }).then(
      (data) => update({ data, isBusy: false }),
      (error) => update({ problem: problemIn(error), isBusy: false }),
    );
    return () => reading.abort();
  }, [path, subject, revision, tries, again]);
  return { ...(state.subject === subject ? state : { isBusy: true }), retry: () => setTries(tries + 1) };
}
