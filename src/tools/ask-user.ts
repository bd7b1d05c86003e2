import { z } from "zod";
import { defineTool } from "./tool.js";

export default defineTool({
  name: "ask_user",
  description:
    "Asks the person who gave you the task a question. The run stops until they answer, which may take hours, so " +
    "ask only what the repository cannot tell you and a wrong guess would be costly. Offer the options you see.",
  input: z.strictObject({
    question: z.string().trim().min(1).max(4000),
    assumption: z.string().trim().max(1000).optional().describe("What you will assume if nobody answers."),
  }),
  reference: {
    needs: "`permissions.ask_user`",
    matches: "The question",
    notes:
      "The answer is an approval's `reason`, or any message. If none comes in time, or the run is unattended, the agent is told to take the safest reading.",
    input: { question: "What to ask." },
  },
  traits: { scheduling: "parallel", alwaysAsks: "The agent has a question." },
  permitted: ({ permissions }) => permissions.ask_user,
  subjects: ({ question }) => [question],

  async run(_input, { run }, { key }) {
    // An unattended run has no record of a wait.
    const { status = "expired", answer } = run.progress.approvals.get(key) ?? {};
    if (status === "approved") return { text: `The user answered: ${answer ?? "Yes."}` };
    const outcome =
      status === "expired" ? "Nobody answered." : `The user declined to answer. ${answer ?? ""}`.trim();
    return { text: `${outcome} Take the safest reading, and say in your answer what you assumed.` };
  },
});
