import { z } from "zod";
import { defineTool } from "./tool.js";

export default defineTool({
  name: "report_blocked",
  description:
    "Ends the run as failed, when the task cannot be done with your tools and permissions. Use it in place of " +
    "an answer that says the work is not done. Your edits so far are kept, and no call after it runs.",
  input: z.strictObject({
    reason: z
      .string()
      .trim()
      .min(1)
      .max(4000)
      .describe("What stops you, and what a person could do about it."),
  }),
  reference: {
    needs: "Any workflow but `critic`",
    matches: "The reason",
    notes: "The run's stop reason is `blocked`, and it keeps its branch.",
  },
  traits: { scheduling: "alone", brief: true },
  // A critic that cannot confirm a change rejects it, with reasons that the next attempt can use.
  permitted: ({ name }) => name !== "critic",
  subjects: ({ reason }) => [reason],
  run: async ({ reason }) => ({ text: "The run ends here, as blocked.", blocked: reason }),
});
