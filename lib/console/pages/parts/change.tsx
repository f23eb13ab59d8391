import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChangeRequest } from "../../../operations/changes.js";
import { useRefreshes } from "../live.js";
import { useSession } from "../session.js";
import { useChange } from "../use-change.js";
import { fieldsOf, titleOf } from "./change-forms.js";
import { Field } from "./field.js";
import { Failed, Working } from "./states.js";
import { SummaryView } from "./summary.js";

/** Each stage's button takes the place of the last one's, so the second click of a double click must not press it. */
const onSingleClick =
  (act: () => void) =>
  ({ detail }: MouseEvent): void => {
    if (detail <= 1) act();
  };

interface ChangeProps {
  readonly request: ChangeRequest;
  /** Absent if the change is part of a page. */
  onClose?(): void;
  /** For a change that is part of a page: it asks nothing, and follows other changes without searching again. */
  readonly keptAs?: string;
}

export function ChangeFlow({ request, onClose, keptAs }: ChangeProps) {
  const { name, input } = request;
  const session = useSession();
  const change = useChange(name, keptAs);
  const { preview, result, problem, progress, isBusy, isApplying } = change;
  const [values, setValues] = useState<Readonly<Record<string, unknown>>>(input);
  const [force, setForce] = useState(false);
  const hasJustApplied = useRef(false);
  hasJustApplied.current ||= isApplying === true;
  // A date field cannot hold an instant, which a suggested step may give.
  const fields = (keptAs ? [] : fieldsOf({ name, input: values }, session)).map((spec) =>
    `${(input as typeof values)[spec.name]}`.endsWith("Z") ? { ...spec, type: undefined, hint: undefined } : spec,
  );
  const look = (): void => {
    // What was typed into a field that is no longer asked for is left out.
    const given = Object.entries(values).filter(([key, value]) =>
      fields.some((spec) => spec.name === key) ? `${value}`.trim() : key in input,
    );
    change.look({ ...Object.fromEntries(given), ...(force && { force }) });
  };
  useEffect(() => {
    if (fields.length === 0) look();
  }, []);
  const refreshes = useRefreshes();
  const shownAt = useRef(refreshes);
  useEffect(() => {
    if (isBusy || shownAt.current === refreshes) return;
    shownAt.current = refreshes;
    // Its own apply ends with a refresh, which must not wipe the result or the refusal.
    if (keptAs && !hasJustApplied.current) look();
    hasJustApplied.current = false;
  }, [refreshes, isBusy]);

  const summary = result ?? preview;
  const form = useRef<HTMLFormElement>(null);
  // Never on the button that confirms, which a key that is still down would press.
  useEffect(() => {
    if (keptAs && !result) return;
    const wanted = summary ? ".outcome" : problem ? "[aria-invalid=true], [type=checkbox]" : "input";
    form.current?.querySelector<HTMLElement>(wanted)?.focus();
  }, [summary, problem]);

  const isOfField = !summary && fields.some((spec) => spec.name === problem?.field);
  const offer = problem?.isOutdated ? undefined : preview?.offer;
  return (
    <form
      ref={form}
      class="change"
      onSubmit={(event) => {
        event.preventDefault();
        if (!isBusy && !summary) look();
      }}
    >
      {summary ? (
        <div class={problem?.isOutdated ? "outcome outdated" : "outcome"} tabIndex={-1}>
          {offer && !keptAs && !isBusy && !problem && <p class="kind">Preview. Nothing has changed yet.</p>}
          <SummaryView summary={summary} />
        </div>
      ) : (
        fields.map((spec) => (
          <Field
            key={spec.name}
            spec={spec}
            value={`${values[spec.name] ?? ""}`}
            error={problem?.field === spec.name ? problem.message : undefined}
            onInput={(value) => {
              setValues((old) => ({ ...old, [spec.name]: value }));
              setForce(false);
            }}
          />
        ))
      )}
      {problem && !isOfField && (
        <Failed problem={problem}>
          {problem.override && !summary && (
            <label class="tick">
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
        {onClose && (
          <button type="button" onClick={onSingleClick(onClose)}>
            {result || isApplying || (preview && !preview.offer) ? "Close" : "Cancel"}
          </button>
        )}
        {preview && !isBusy && fields.length > 0 && (
          <button type="button" onClick={onSingleClick(change.reset)}>
            Back
          </button>
        )}
        {preview && problem && (
          <button type="button" class={offer ? undefined : "primary"} onClick={onSingleClick(look)}>
            Preview again
          </button>
        )}
        {!summary && !(keptAs && isBusy) && (
          <button key="look" type="submit" class="primary" aria-disabled={isBusy}>
            {keptAs ? "Try again" : name === "reconcile" ? "Compare" : "Preview"}
          </button>
        )}
        {preview && offer && (
          <button
            key="apply"
            type="button"
            class={preview.tone === "bad" ? "primary danger" : "primary"}
            disabled={isBusy || !session.canChange}
            onClick={onSingleClick(change.apply)}
          >
            {offer.label}
          </button>
        )}
      </div>
    </form>
  );
}

export function ChangeDialog({ request, onClose }: Required<Omit<ChangeProps, "keptAs">>) {
  const { mode } = useSession();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby="change-title" onClose={onClose}>
      <div class="card-head">
        <h2 id="change-title">{titleOf(request)}</h2>
        <span class={`mode ${mode}`}>{mode === "live" ? "Live" : "Test"}</span>
      </div>
      <ChangeFlow key={JSON.stringify(request)} request={request} onClose={() => dialog.current?.close()} />
    </dialog>
  );
}
