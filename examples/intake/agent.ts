import { createSixphase, type ScriptedModel, type Validate } from "sixphase";
import { z } from "zod";

export const FIELDS = ["bike", "fault", "day", "phone"] as const;

const Quote = z.string().trim().min(1).nullable();
const Intake = z.object({
  known: z.object({ bike: Quote, fault: Quote, day: Quote, phone: Quote }),
  asks_for: z.array(z.enum(FIELDS)),
  reply: z.string(),
});
export type Intake = z.infer<typeof Intake>;

const prompt = `You book repairs for a bicycle workshop. You need the bike, its fault, a day and a phone number.
In "known", quote the customer's exact words for each, or give null if they have not said.
In "reply", ask for all that is missing and nothing else, and list that in "asks_for". If nothing is, sum up.`;

/** A reason sends the answer back to the model. */
const validate: Validate<Intake> = ({ known, asks_for }, { messages, previous }) => {
  for (const field of FIELDS) {
    const value = known[field];
    const given = value ?? previous?.known[field];
    if (value && !messages.some((message) => message.includes(value)))
      return `The customer never said "${value}". Quote them, or ask for the ${field}.`;
    if (given && (!value || asks_for.includes(field)))
      return `The ${field} has been given: "${given}". Keep it, and do not ask again.`;
    if (!given && !asks_for.includes(field)) return `The ${field} is missing. Ask for it.`;
  }
  return true;
};

/** All of a conversation is in `home`, so any later process can take its next turn. */
export function openAgent(home: string, model?: ScriptedModel) {
  return createSixphase({
    home,
    model,
    workflows: {
      intake: {
        kind: "reasoning",
        prompt,
        // It asks in its reply, and has no use for files.
        permissions: { ask_user: false, fs_read: false, fs_write: false },
        output_schema: Intake,
        validate,
      },
    },
  });
}
