// For the test: takes one turn with a scripted model, and prints what came of it.

import { type ModelView, scriptedModel } from "sixphase";
import { FIELDS, openAgent } from "./agent.js";

const [home = "", request = ""] = process.argv.slice(2);
const { task, follows, mistake, correction } = JSON.parse(request);

const PATTERNS = { bike: /\w+ tandem/, fault: /flat tyre/, day: /\w+day/, phone: /555-\d+/ };

/** It knows only what it is shown, and keeps making its `mistake` until it is shown the `correction`. */
function answer({ messages, text }: ModelView) {
  const said = messages.join("\n");
  const known = Object.fromEntries(FIELDS.map((field) => [field, PATTERNS[field].exec(said)?.[0] ?? null]));
  if (!text.includes(correction)) Object.assign(known, mistake);
  const asks_for = FIELDS.filter((field) => !known[field]);
  return { answer: { known, asks_for, reply: `Still needed: ${asks_for.join(", ") || "nothing"}.` } };
}

const rejections: string[] = [];
const agent = await openAgent(home, scriptedModel(answer));
const { id, verified, output } = await agent.run(
  { workflow: "intake", task, follows },
  { onEvent: (event) => event.type === "validation" && event.problem && rejections.push(event.problem) },
);
await agent.close();
console.log(JSON.stringify({ id, verified, output, rejections }));
