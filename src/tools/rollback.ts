import { z } from "zod";
import { canWrite } from "../config/narrowing.js";
import { defineTool, ToolError } from "./tool.js";

export default defineTool({
  name: "rollback",
  description:
    "Puts every file back as it was at the end of an earlier iteration, to leave a dead end. " +
    "Each tool output shows its iteration. Iteration 0 is the repository as you found it.",
  input: z.strictObject({ iteration: z.int().nonnegative() }),
  reference: {
    needs: "`permissions.fs_write`",
    matches: "The iteration's number",
    notes: "A revision cannot go back past what its branch has gained.",
    input: { iteration: "The iteration at whose end the files were as they should be." },
  },
  traits: { scheduling: "sequential", brief: true, mutating: true },
  permitted: canWrite,
  subjects: ({ iteration }) => [String(iteration)],

  async run({ iteration }, { run, checkout }) {
    const { progress } = run;
    const earliest = progress.branch?.iteration ?? 0;
    if (iteration >= progress.iteration) {
      throw new ToolError(
        `This is iteration ${progress.iteration}. Choose one from ${earliest} to ${progress.iteration - 1}.`,
      );
    }
    if (iteration < earliest)
      throw new ToolError(
        `That would undo what the branch has gained. Iteration ${earliest} is the earliest that has all of it.`,
      );
    await checkout.revertTo(progress.checkpointAt(iteration));
    const moment = iteration === 0 ? "the start of the run" : `the end of iteration ${iteration}`;
    return {
      text: `The files are as they were at ${moment}. Read a file again before you edit it.`,
      reverted: true,
    };
  },
});
