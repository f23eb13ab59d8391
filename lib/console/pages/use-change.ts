import { useEffect, useRef, useState } from "preact/hooks";
import type { ChangeName } from "../../operations/changes.js";
import type { Preview, Problem, Progress, Summary } from "../protocol.js";
import { refresh, useAge } from "./live.js";
import { call, problemIn } from "./requests.js";

interface State {
  readonly preview?: Preview;
  readonly result?: Summary;
  readonly problem?: Problem;
  readonly progress?: Progress;
  readonly isBusy?: boolean;
  readonly isApplying?: boolean;
}

interface ChangeFlow extends State {
  look(input: object): void;
  apply(): void;
  /** Back to the form. */
  reset(): void;
}

/** A change's way from its form, through its preview, to its result. Under `keptAs`, the server keeps its plan. */
export function useChange(name: ChangeName, keptAs?: string): ChangeFlow {
  const [state, setState] = useState<State>({});
  const [dialog] = useState(() => keptAs ?? crypto.randomUUID());
  const [readAt, setReadAt] = useState<number>();
  useAge({ readAt });
  const looking = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => looking.current?.abort(), []);
  const onProgress = (progress: Progress): void => setState((old) => ({ ...old, progress }));
  return {
    ...state,
    look(input: object) {
      looking.current?.abort();
      looking.current = new AbortController();
      const { signal } = looking.current;
      // A page that is brought up to date keeps its place meanwhile.
      setState(({ preview }) => ({ preview: keptAs ? preview : undefined, isBusy: true }));
      const body = { ...input, dialog, isKept: keptAs !== undefined };
      call<Preview>(`preview/${name}`, { body, signal, onProgress }).then(
        (preview) => {
          if (preview.ageMs !== undefined) setReadAt(Date.now() - preview.ageMs);
          setState({ preview });
        },
        (error) => signal.aborted || setState({ problem: problemIn(error) }),
      );
    },
    apply() {
      const { preview } = state;
      setState({ preview, isBusy: true, isApplying: true });
      // The preview stays after a failure: its ticket makes another try safe.
      void call<Summary>("apply", { body: { ticket: preview?.offer?.ticket }, onProgress })
        .then(
          (result) => setState({ result }),
          (error) => setState({ preview, problem: problemIn(error) }),
        )
        // A kept change is its page's content, and a refresh would wipe its result.
        .finally(() => keptAs || refresh());
    },
    reset: () => setState({}),
  };
}
