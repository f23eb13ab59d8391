import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChangeRequest } from "../../../operations/changes.js";
import { useRefreshes } from "../live.js";
import { type Proposal, useSession } from "../session.js";
import { useChange } from "../use-change.js";
import { Button, Steps } from "./buttons.js";
import { fieldsOf } from "./change-forms.js";
import { Field, type FieldSpec } from "./field.js";
import { Failed, Working } from "./states.js";
import { SummaryView } from "./summary.js";

interface ChangeProps {
  readonly request: ChangeRequest;
  /** Absent if the change is part of a page. */
  onClose?(): void;
  /** For a change that is part of a page: it asks nothing, and follows other changes without searching again. */
  readonly keptAs?: string;
}

export function ChangeFlow({ request: { name, input }, onClose, keptAs }: ChangeProps): VNode {
  const session = useSession();
  const change = useChange(name, keptAs);
  const { preview, result, problem, progress, isBusy, isApplying } = change;
  const [values, setValues] = useState<Readonly<Record<string, unknown>>>(input);
  const [force, setForce] = useState(false);
  // A date field cannot hold an instant, which a suggested step may give.
  const fields = (keptAs ? [] : fieldsOf({ name, input: values }, session)).map((spec) =>
    `${(input as typeof values)[spec.name]}`.endsWith("Z") ? { ...spec, type: undefined, hint: undefined } : spec,
  );
  const isAsked = (key?: string): boolean => fields.some((spec) => spec.name === key);
  const look = (): void => {
    // What was typed into a field that is no longer asked for is left out.
    const given = Object.entries(values).filter(([key, value]) => (isAsked(key) ? `${value}`.trim() : key in input));
    change.look({ ...Object.fromEntries(given), ...(force && { force }) });
  };
  const refreshes = useRefreshes();
  useEffect(() => {
    // A first search that is under way is too costly to begin again.
    if (fields.length === 0 && !isApplying && (preview || !isBusy)) look();
  }, [keptAs && refreshes]);

  const summary = result ?? preview;
  const form = useRef<HTMLFormElement>(null);
  // Never on the button that confirms, which a key that is still down would press.
  useEffect(() => {
    if (keptAs && !result) return;
    const wanted = summary ? ".outcome" : problem ? "[aria-invalid=true], [type=checkbox]" : "input";
    form.current?.querySelector<HTMLElement>(wanted)?.focus();
  }, [summary, problem]);

  const fieldOf = (spec: FieldSpec): VNode => {
    const onInput = (value: string): void => {
      setValues((old) => ({ ...old, [spec.name]: value }));
      setForce(false);
    };
    const error = problem?.field === spec.name ? problem.message : undefined;
    return <Field key={spec.name} spec={spec} value={`${values[spec.name] ?? ""}`} error={error} onInput={onInput} />;
  };
  const offer = problem?.isOutdated ? undefined : preview?.offer;
  const isOver = result || isApplying || (preview && !preview.offer);
  const weight = preview?.tone === "bad" ? "primary danger" : "primary";
  return (
    <form ref={form} class="stack change" onSubmit={() => !isBusy && !summary && look()}>
      {!summary && fields.map(fieldOf)}
      {!summary && isAsked(problem?.field) && <Steps steps={problem?.steps} />}
      {summary && (
        <div class={problem?.isOutdated ? "stack outcome outdated" : "stack outcome"} tabIndex={-1}>
          {offer && !keptAs && !isBusy && !problem && <p class="kind">Preview. Nothing has changed yet.</p>}
          <SummaryView {...summary} />
        </div>
      )}
      {problem && (summary || !isAsked(problem.field)) && (
        <Failed problem={problem}>
          {problem.override && !summary && (
            <label>
              <input type="checkbox" checked={force} onChange={() => setForce(!force)} /> Go ahead: {problem.override}.
            </label>
          )}
        </Failed>
      )}
      {isBusy && (
        <Working progress={progress} text={isApplying ? "Working. It goes on if you close this." : "Checking…"} />
      )}
      {offer && !session.canChange && (
        <p class="muted">
          This console is read-only. To make changes, start it with <code class="command">{session.unlockCommand}</code>
        </p>
      )}
      <div class="actions">
        {onClose && <Button label={isOver ? "Close" : "Cancel"} onClick={onClose} />}
        {preview && !isBusy && fields.length > 0 && <Button label="Back" onClick={change.reset} />}
        {preview && problem && <Button label="Preview again" look={!offer && "primary"} onClick={look} />}
        {!summary && !(keptAs && isBusy) && (
          <button type="submit" class="primary" aria-disabled={isBusy}>
            {keptAs ? "Try again" : name === "reconcile" ? "Compare" : "Preview"}
          </button>
        )}
        {offer && (
          <Button
            key="apply"
            label={offer.label}
            look={weight}
            disabled={isBusy || !session.canChange}
            onClick={change.apply}
          />
        )}
      </div>
    </form>
  );
}

export function ChangeDialog({ request, title, onClose }: Proposal & { onClose(): void }): VNode {
  const { mode } = useSession();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="card" aria-labelledby="change-title" onClose={onClose}>
      <div class="head">
        <h2 id="change-title">{title}</h2>
        <span class={`badge ${mode}`}>{mode === "live" ? "Live" : "Test"}</span>
      </div>
      <ChangeFlow key={JSON.stringify(request)} request={request} onClose={() => dialog.current?.close()} />
    </dialog>
  );
}
