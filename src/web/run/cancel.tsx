import type { JSX } from "preact";
import { DialogButton } from "../parts/dialog.js";
import { useSession } from "../state/session.js";

/** For a run or a batch. */
export function Cancel({ id, noun }: { id: string; noun: string }): JSX.Element {
  const { client } = useSession();
  return (
    <DialogButton
      label={`Cancel ${noun}`}
      title={`Cancel this ${noun}?`}
      submit="Yes, cancel it"
      tone="danger"
      onSubmit={() => client.cancel(id)}
    >
      <p>Model calls and commands stop now. The work so far is kept.</p>
    </DialogButton>
  );
}
