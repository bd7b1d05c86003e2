import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ServiceError } from "../../api/client.js";
import { randomDigits } from "../../runs/id.js";
import { useDraft } from "../state/drafts.js";
import { Failure } from "./notice.js";

/** A field that was left empty is absent. */
export type Values = Partial<Record<string, string>>;

/** The key stays the same while the same values are tried again, so a lost reply cannot make anything happen twice. */
export type Submit = (values: Values, idempotencyKey: string) => Promise<unknown>;

export interface FormDraft {
  values: Values;
  lastTry?: { body: string; key: string };
}

interface FormProps {
  submit: string;
  tone?: "primary" | "danger" | "plain";
  /** The form is emptied if this succeeds. If not, it shows why and keeps what was typed. */
  onSubmit: Submit;
  /** The name that what is typed is kept under, until it has been sent. */
  draft?: string;
  /** Beside the submit button. */
  actions?: ComponentChildren;
  children?: ComponentChildren;
  class?: string;
}

export function Form({
  submit,
  tone = "primary",
  onSubmit,
  actions,
  children,
  ...rest
}: FormProps): JSX.Element {
  const element = useRef<HTMLFormElement>(null);
  const draft = useDraft<FormDraft>(rest.draft);
  const [failure, setFailure] = useState<{ error: unknown; lead?: string }>();
  const [isBusy, setBusy] = useState(false);
  // State changes only at the next render, which a double click can beat.
  const isSending = useRef(false);
  const lastTry = useRef<FormDraft["lastTry"]>(undefined);

  const keep = (form: HTMLFormElement): void => {
    const values = valuesOf(form);
    draft.write(Object.keys(values).length > 0 ? { values, lastTry: lastTry.current } : undefined);
  };
  useLayoutEffect(() => {
    const kept = draft.read();
    lastTry.current = kept?.lastTry;
    if (kept && element.current) fill(element.current, kept.values);
  }, [draft]);

  const send = async (form: HTMLFormElement): Promise<void> => {
    if (isSending.current) return;
    isSending.current = true;
    setBusy(true);
    setFailure(undefined);
    const values = valuesOf(form);
    const body = JSON.stringify(values);
    if (body !== lastTry.current?.body) lastTry.current = { body, key: randomDigits(24) };
    try {
      keep(form);
      await onSubmit(values, lastTry.current.key);
      lastTry.current = undefined;
      // The user may have gone on typing.
      if (JSON.stringify(valuesOf(form)) !== body) return keep(form);
      draft.write(undefined);
      form.reset();
    } catch (error) {
      const control = controlBlamed(form, error);
      control?.focus();
      setFailure({ error, lead: control && `${labelOf(control)}:` });
    } finally {
      isSending.current = false;
      setBusy(false);
    }
  };

  return (
    <form
      ref={element}
      class={rest.class ?? "stack"}
      onInput={({ currentTarget }) => keep(currentTarget)}
      onSubmit={(event) => {
        event.preventDefault();
        void send(event.currentTarget);
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
      }}
    >
      {children}
      <div class="row">
        <button type="submit" class={tone} aria-disabled={isBusy}>
          {submit}
        </button>
        {actions}
      </div>
      {failure && <Failure {...failure} namesField={!failure.lead} />}
    </form>
  );
}

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

function controlsOf(form: HTMLFormElement): Control[] {
  return [...form.querySelectorAll<Control>("[name]:not([type=hidden])")];
}

function valuesOf(form: HTMLFormElement): Values {
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  return Object.fromEntries(fields.filter(([, value]) => value?.trim()));
}

function fill(form: HTMLFormElement, values: Values): void {
  for (const control of controlsOf(form)) {
    const value = values[control.name];
    if (value === undefined) continue;
    if (control.type === "checkbox") (control as HTMLInputElement).checked = true;
    else control.value = value;
    // For a component that holds the value as well.
    control.dispatchEvent(new Event("change"));
  }
}

/** A control has the name of the request's field that it fills. */
function controlBlamed(form: HTMLFormElement, error: unknown): Control | undefined {
  const field = error instanceof ServiceError ? error.field : undefined;
  return controlsOf(form).find(({ name }) => name === field);
}

function labelOf(control: Control): string {
  return control.ariaLabel ?? control.labels?.[0]?.querySelector("span")?.textContent ?? control.name;
}

export function Field({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child.
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}
