import type { JSX } from "preact";
import { DialogButton } from "../parts/dialog.js";
import { useSession } from "../state/session.js";

/** For a batch or an evaluation that a damaged history holds up. */
export function Restart({ id, noun }: { id: string; noun: string }): JSX.Element {
  const { client } = useSession();
  return (
    <DialogButton
      label="Resume"
      buttonClass="primary"
      title={`Resume this ${noun}`}
      submit="Carry on"
      onSubmit={() => client.resume(id)}
    >
      <p>It starts a new history, and loses none of its work.</p>
    </DialogButton>
  );
}
