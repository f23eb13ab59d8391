import type { VNode } from "preact";
import type { ChangeRequest } from "../../../operations/changes.js";
import type { Step } from "../../protocol.js";
import { useSession } from "../session.js";

interface ButtonProps {
  readonly label: string;
  readonly look?: "primary" | "danger" | "primary danger" | false;
  readonly disabled?: boolean;
  onClick(): void;
}

/** A button may take the place of the one that was just pressed, so the second click of a double click is ignored. */
export function Button({ label, look, disabled, onClick }: ButtonProps): VNode {
  return (
    <button
      type="button"
      class={look || undefined}
      disabled={disabled}
      onClick={({ detail }) => detail <= 1 && onClick()}
    >
      {label}
    </button>
  );
}

export function LinkButton({ label, href }: { label: string; href: string }): VNode {
  return (
    <a class="button" href={href}>
      {label}
    </a>
  );
}

/** It only opens the change's dialog. */
export function ChangeButton({ label, look, ...change }: ChangeRequest & Pick<ButtonProps, "label" | "look">): VNode {
  const { propose } = useSession();
  return <Button label={label} look={look} onClick={() => propose({ request: change, title: label })} />;
}

export function StepControl(step: Step): VNode {
  if ("command" in step) return <code class="command">{step.command}</code>;
  return "href" in step ? (
    <LinkButton {...step} />
  ) : (
    <ChangeButton {...step.change} label={step.label} look="primary" />
  );
}

export function Steps({ steps = [] }: { steps?: readonly Step[] }): VNode[] {
  return steps.map((step, position) => (
    <div key={position} class="actions">
      <span>{step.why}</span>
      <StepControl {...step} />
    </div>
  ));
}
