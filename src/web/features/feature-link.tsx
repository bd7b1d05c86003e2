import type { JSX } from "preact";
import { featureLink } from "../state/address.js";

export const rowId = (featureId: string): string => `feature-${encodeURIComponent(featureId)}`;

/** Brings a feature's row into sight, and gives it the focus. */
export function reveal(featureId: string): void {
  const row = document.getElementById(rowId(featureId));
  if (!row) return;
  const { top, bottom } = row.getBoundingClientRect();
  // A row that was clicked stays under the pointer, unless closing the one above it has moved it out of sight.
  if (row !== document.activeElement || top < 0 || bottom > innerHeight)
    row.scrollIntoView({ block: "start" });
  row.focus({ preventScroll: true });
}

/** Opens a feature on the board that is showing. The address does not change if it is open already, hence the click. */
export function FeatureLink({ batchId, id }: { batchId: string; id: string }): JSX.Element {
  return (
    <a class="mono" href={featureLink(batchId, id)} onClick={() => reveal(id)}>
      {id}
    </a>
  );
}
