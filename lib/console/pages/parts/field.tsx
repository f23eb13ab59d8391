import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import type { Query } from "../../links.js";
import { capitalized } from "../../number-text.js";
import { navigate } from "../address.js";

export interface FieldSpec {
  readonly name: string;
  readonly label: string;
  readonly hint?: string;
  readonly placeholder?: string;
  readonly type?: "date" | "datetime-local";
  readonly isOptional?: boolean;
  /** Any other text is allowed too. */
  readonly suggestions?: readonly string[];
  /** One of these, or none. */
  readonly choices?: readonly string[];
}

interface FieldProps {
  readonly spec: FieldSpec;
  readonly value: string;
  readonly error?: string;
  onInput(value: string): void;
}

export function Field({ spec, value, error, onInput }: FieldProps): VNode {
  const { name, label, hint, placeholder, type = "text", isOptional, suggestions, choices } = spec;
  const [id, note] = [useId(), error ?? hint];
  const common = {
    ...{ id, name, value, "aria-invalid": error !== undefined, "aria-describedby": note && `${id}-note` },
    onInput: (event: Event) => onInput((event.target as HTMLInputElement).value),
  };
  const text = { placeholder, autocomplete: "off", spellcheck: false, list: suggestions && `${id}-list` };
  const options = (choices ?? suggestions)?.map((each) => (
    <option key={each} value={each} label={choices && capitalized(each)} />
  ));
  return (
    <div class="field">
      <label for={id}>
        {label} {isOptional && <span class="muted">(optional)</span>}
      </label>
      {choices ? (
        <select {...common}>
          <option value="">{placeholder ?? "Any"}</option>
          {options}
        </select>
      ) : (
        <input {...common} {...text} type={type as "text"} />
      )}
      {suggestions && <datalist id={`${id}-list`}>{options}</datalist>}
      {note && (
        <p id={`${id}-note`} class={error ? "error" : "muted"} role={error ? "alert" : undefined}>
          {note}
        </p>
      )}
    </div>
  );
}

interface FormProps {
  readonly query: Query;
  readonly fields: readonly FieldSpec[];
  /** Its buttons. */
  readonly children: ComponentChildren;
  /** The address for these answers. */
  linkTo(answers: Query): string;
}

/** Its answers are the address, so that Back undoes them and a page can be shared. */
export function QueryForm({ query, fields, children, linkTo }: FormProps): VNode {
  const [values, setValues] = useState(query);
  useEffect(() => setValues(query), [JSON.stringify(query)]);
  const show = (chosen: Query): void =>
    navigate(linkTo(Object.fromEntries(fields.map(({ name }) => [name, chosen[name]?.trim()]))));
  const answer = ({ name, choices }: FieldSpec, value: string): void => {
    setValues((old) => ({ ...old, [name]: value }));
    if (choices) show({ ...values, [name]: value });
  };
  return (
    <form class="filters" aria-label="Filters" onSubmit={() => show(values)}>
      {fields.map((spec) => (
        <Field key={spec.name} spec={spec} value={values[spec.name] ?? ""} onInput={(value) => answer(spec, value)} />
      ))}
      <div class="actions">{children}</div>
    </form>
  );
}
