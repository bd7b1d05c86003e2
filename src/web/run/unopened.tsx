import type { JSX } from "preact";
import { ServiceError } from "../../api/client.js";
import { Failure, Loading } from "../parts/notice.js";
import { Cancel } from "./cancel.js";

/** The service answers a read with 409 only if the stored data is unreadable. What was loaded before is then stale. */
export function isUnreadable(error: unknown): boolean {
  return error instanceof ServiceError && error.status === 409;
}

/** In place of a run, a batch or an evaluation that has not been loaded. A damaged one can still be cancelled. */
export function Unopened({ id, noun, error }: { id: string; noun: string; error: unknown }): JSX.Element {
  if (!isUnreadable(error)) return <Loading error={error} />;
  return (
    <>
      <div class="row">
        <h1 class="grow">This {noun} cannot be read</h1>
        <Cancel id={id} noun={noun} />
      </div>
      <Failure error={error} />
    </>
  );
}
