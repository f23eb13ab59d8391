import { useId } from "preact/hooks";
import { capitalized } from "../../number-text.js";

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

export function Field({ spec, value, error, onInput }: FieldProps) {
  const { name, label, hint, placeholder, type = "text", isOptional, suggestions, choices } = spec;
  const id = useId();
  const common = {
    ...{ id, name, value, "aria-invalid": error !== undefined },
    "aria-describedby": (error ?? hint) ? `${id}-note` : undefined,
    onInput: (event: Event) => onInput((event.target as HTMLInputElement).value),
  };
  const text = { placeholder, autocomplete: "off", spellcheck: false, list: suggestions && `${id}-list` };
  return (
    <div class="field">
      <label for={id}>
        {label} {isOptional && <span class="muted">(optional)</span>}
      </label>
      {choices ? (
        <select {...common}>
          <option value="">{placeholder ?? "Any"}</option>
          {choices.map((each) => (
            <option key={each} value={each}>
              {capitalized(each)}
            </option>
          ))}
        </select>
      ) : (
        <input {...common} {...text} type={type as "text"} />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
      {(error ?? hint) && (
        <p id={`${id}-note`} class={error ? "error" : "muted"} role={error ? "alert" : undefined}>
          {error ?? hint}
        </p>
      )}
    </div>
  );
}
