import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import type { Problem, Progress } from "../../protocol.js";
import type { Reading } from "../use-view.js";
import { Callout, IsStale } from "./basics.js";
import { Steps } from "./steps.js";

export function Working({ progress, text = "Loading…" }: { progress?: Progress; text?: string }) {
  const share = progress?.share;
  return (
    <div class="working" role="status">
      <progress key={share === undefined} aria-label="Progress" {...(share !== undefined && { value: share })} />
      <span>{progress?.text ?? text}</span>
    </div>
  );
}

export function Failed({ problem, children }: { problem: Problem; children?: ComponentChildren }) {
  return (
    <div role="alert">
      <Callout tone={problem.isAbsence ? "plain" : "bad"} title={problem.message}>
        <Steps steps={problem.steps} />
        {children}
      </Callout>
    </div>
  );
}

interface LoadedProps<Data> {
  readonly reading: Reading<Data>;
  children(data: Data): ComponentChildren;
}

/** In an outage older data stays, with its ticks and its place, and is marked so that it cannot pass for the present. */
export function Loaded<Data>({ reading: { data, problem, progress, isBusy, retry }, children }: LoadedProps<Data>) {
  const isStale = useContext(IsStale) || problem !== undefined;
  if (problem && data === undefined) {
    return (
      // The page's notice says why.
      <Failed
        problem={problem.outage === "unreachable" ? { message: "This has not been read.", isAbsence: true } : problem}
      >
        <button type="button" onClick={retry}>
          Try again
        </button>
      </Failed>
    );
  }
  if (data === undefined) return <Working progress={progress} />;
  return (
    <div class={isStale ? "loaded stale" : "loaded"} aria-busy={isBusy}>
      <IsStale.Provider value={isStale}>{children(data)}</IsStale.Provider>
    </div>
  );
}
