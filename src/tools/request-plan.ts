import { z } from "zod";
import { defineTool } from "./tool.js";

export default defineTool({
  name: "request_plan",
  description:
    "Asks for a planning step before your next action. Use it when you face a real choice or have lost the thread.",
  input: z.strictObject({ reason: z.string().optional() }),
  reference: {
    needs: "`thought_mode: sparse`, at a level other than `off`",
    input: { reason: "Why a plan is needed." },
  },
  traits: { scheduling: "parallel", brief: true },
  permitted: ({ thought_mode, thinking_level }) => thought_mode === "sparse" && thinking_level !== "off",
  run: async () => ({ text: "You will be asked for a plan next.", wants_plan: true }),
});
