import type { ComponentChildren, JSX } from "preact";
import { ServiceError } from "../../api/client.js";
import { messageOf } from "../../errors.js";
import type { Tone } from "./badge.js";
import { words } from "./format.js";

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <p class={`notice prose ${tone}`}>{children}</p>;
}

interface FailureProps {
  error: unknown;
  lead?: string;
  /** False if the lead names the field that is at fault, in the form's own words. */
  namesField?: boolean;
}

export function Failure({ error, lead, namesField = true }: FailureProps): JSX.Element {
  const { field, reason } = error instanceof ServiceError ? error : { field: "", reason: messageOf(error) };
  return (
    <p class="notice prose bad" role="alert">
      {lead && <strong>{lead} </strong>}
      {namesField && field && `${words(field)}: `}
      {reason}
    </p>
  );
}

export function Loading({ error }: { error?: unknown }): JSX.Element {
  return error === undefined ? <p class="empty">Loading…</p> : <Failure error={error} />;
}
