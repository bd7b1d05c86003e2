import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAddress } from "../state/address.js";
import { useCan } from "../state/session.js";
import { Form, type Submit } from "./form.js";

interface Content {
  title: string;
  submit: string;
  tone?: "primary" | "danger";
  onSubmit: Submit;
  children: ComponentChildren;
}

/** A modal form, which opens whenever `opening` changes. Closing it keeps what was typed, so a stray Escape loses nothing. */
export function Dialog({
  opening,
  title,
  onSubmit,
  children,
  ...form
}: Content & { opening: unknown }): JSX.Element {
  const { section, id } = useAddress();
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => dialog.current?.showModal(), [opening]);
  const close = (): void => dialog.current?.close();
  return (
    <dialog ref={dialog} aria-labelledby={heading}>
      <h2 id={heading}>{title}</h2>
      <Form
        {...form}
        draft={[section, id, title].join("/")}
        onSubmit={(values, key) => onSubmit(values, key).then(close)}
        actions={
          <button type="button" onClick={close}>
            Close
          </button>
        }
      >
        {children}
      </Form>
    </dialog>
  );
}

/** Each such form starts or stops work, so it is offered only to a caller who may run. */
export function DialogButton({
  label,
  buttonClass,
  ...content
}: Content & { label: string; buttonClass?: string }): JSX.Element | null {
  const [timesOpened, setTimesOpened] = useState(0);
  if (!useCan("run")) return null;
  return (
    <>
      <button type="button" class={buttonClass} onClick={() => setTimesOpened(timesOpened + 1)}>
        {label}
      </button>
      {timesOpened > 0 && <Dialog opening={timesOpened} {...content} />}
    </>
  );
}
