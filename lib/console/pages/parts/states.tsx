import type { ComponentChildren, VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Problem, Progress } from "../../protocol.js";
import { refresh } from "../live.js";
import type { Reading } from "../use-view.js";
import { Callout, IsStale } from "./basics.js";
import { Button, Steps } from "./buttons.js";

export function Working({ progress, text = "Loading…" }: { progress?: Progress; text?: string }): VNode {
  const share = progress?.share;
  return (
    <div class="working" role="status">
      <progress key={share === undefined} aria-label="Progress" {...(share !== undefined && { value: share })} />
      <span>{progress?.text ?? text}</span>
    </div>
  );
}

export function Failed({ problem, children }: { problem: Problem; children?: ComponentChildren }): VNode {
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
export function Loaded<Data>({ reading: { data, problem, progress, isBusy }, children }: LoadedProps<Data>): VNode {
  const isStale = useContext(IsStale) || problem !== undefined;
  if (problem && data === undefined) {
    // The page's notice says why.
    const told = problem.outage === "unreachable" ? { message: "This has not been read.", isAbsence: true } : problem;
    return (
      <Failed problem={told}>
        <Button label="Try again" onClick={refresh} />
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
