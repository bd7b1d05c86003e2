import { FieldError } from "../../errors.js";
import type { RunStore } from "../../runs/store.js";
import type { Upload } from "../../runs/uploads.js";

/** What a run learns of earlier ones: each one's answer and summary, and never its trace. */
export function resultsOf(ids: readonly string[], store: RunStore): Promise<Upload[]> {
  return Promise.all(
    ids.map(async (id) => {
      const record = await store.record(id);
      if (!record) throw new FieldError("from_runs", `there is no run ${JSON.stringify(id)}.`);
      const { status, workflow, output, answer, verified, reasoning_summary } = record;
      if (status !== "completed")
        throw new FieldError(
          "from_runs",
          `run ${id} is ${status}, and only a completed run has a result to pass on.`,
          409,
        );
      const result = { workflow, ...(output ? { output } : { answer }), verified, reasoning_summary };
      return {
        name: `result-of-${id}.json`,
        data: Buffer.from(JSON.stringify(result, null, 1)).toString("base64"),
      };
    }),
  );
}
