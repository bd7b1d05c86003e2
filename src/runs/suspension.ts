import type { Policy } from "../loop/protocol.js";
import type { Question } from "./events.js";

/** Suspends the run, holding no worker. The step that threw it is run again once what it waits for has come. */
export class Suspension extends Error {
  constructor(
    readonly until: { kind: "answer"; question: Question } | { kind: "child"; runId: string; policy: Policy },
  ) {
    super(until.kind === "answer" ? until.question.reason : `Waiting for run ${until.runId}.`);
  }
}
