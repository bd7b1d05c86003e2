import { z } from "zod";
import { UserError } from "../errors.js";
import { CHILD_OF, type ChildRequest, createChild, returnKey } from "../runs/child.js";
import { newRunId } from "../runs/id.js";
import { policyOf } from "../runs/orchestration.js";
import type { Run } from "../runs/run.js";
import { Suspension } from "../runs/suspension.js";
import type { Checkout } from "../workspace/checkouts/checkout.js";
import { defineTool, type ToolContext, ToolError, type ToolOutput } from "./tool.js";

export default defineTool({
  name: "delegate",
  description:
    "Hands a self-contained task to another agent, and waits for its answer. It starts from your files as they are " +
    "now, knows nothing of this conversation, and spends from your budget. If it completes, its edits become yours.",
  describe: ({ delegates = [] }) => `The workflows: ${delegates.join(", ")}.`,
  input: z.strictObject({ workflow: z.string().min(1), task: z.string().trim().min(1).max(100_000) }),
  reference: {
    needs: "A workflow in `delegates`",
    matches: "The workflow's name",
    notes:
      "The child is a run of its own, with only the permissions that both workflows have. Its cap is at most what the parent has left, and it cannot delegate.",
    input: { workflow: "The workflow that the child runs.", task: "All that the child is told." },
  },
  traits: { scheduling: "alone", mutating: true },
  permitted: ({ delegates = [] }) => delegates.length > 0,
  subjects: ({ workflow }) => [workflow],

  // The first pass makes the child, and the pass after the child's end reports on it.
  async run(request, context, { key }) {
    const { run, store, checkout, once, emit } = context;
    const id = await once(CHILD_OF + key, async () => newRunId());
    const child = (await store.find(id)) ?? (await create({ id, ...request }, context));
    if (run.has(returnKey(id))) return report(child, run, checkout);
    await once(`start of ${id}`, async () =>
      emit({ type: "delegation", run_id: id, workflow: request.workflow }),
    );
    throw new Suspension({ kind: "child", runId: id, policy: policyOf(child) });
  },
});

async function create(request: Omit<ChildRequest, "entries">, context: ToolContext): Promise<Run> {
  const { run, checkout, store, pinning } = context;
  const entries = await checkout.history.git.list([
    "ls-tree",
    "-z",
    "--name-only",
    run.progress.checkpoint.tree,
  ]);
  return createChild(run, { ...request, entries }, { ...pinning, store }).catch((error) => {
    throw error instanceof UserError ? new ToolError(error.message) : error;
  });
}

/** The parent learns the answer and the summary, and never the trace. */
async function report(child: Run, parent: Run, checkout: Checkout): Promise<ToolOutput> {
  const { finished, checkpoint } = child.progress;
  if (!finished) throw new ToolError(`Run ${child.id} was stopped from outside. None of its work was kept.`);
  const summary = `Summary: ${finished.reasoning_summary}`;
  if (finished.status !== "completed") {
    throw new ToolError(
      `It ended as "${finished.stop_reason}", and none of its edits were kept. ${finished.error ?? ""}\n${summary}`,
    );
  }
  const lines = [`Answer: ${finished.answer}`, summary];
  if (checkpoint.tree !== parent.progress.checkpoint.tree) {
    await checkout.history.receive(child.id, child.progress.commits);
    const changes = await checkout.history.changes(parent.progress.checkpoint.tree, checkpoint.tree);
    await checkout.revertTo(checkpoint);
    lines.push(`Its edits are now in your files: ${changes.map(({ path }) => path).join(", ")}`);
  }
  return { text: lines.join("\n\n") };
}
