// Takes one turn, and exits.

import { openAgent } from "./agent.js";

const [task, follows] = process.argv.slice(2);
if (!task) {
  console.error('Usage: npm start -- "MESSAGE" [ID]');
  process.exit(2);
}

const agent = await openAgent("data");
try {
  const onThought = (text: string) => process.stderr.write(text);
  const run = await agent.run({ workflow: "intake", task, follows }, { onThought });
  if (run.status !== "completed") throw new Error(`Run ${run.id} is ${run.status}. ${run.error ?? ""}`);

  console.log(`\n\n${run.output.reply}`);
  console.log(
    run.output.asks_for.length > 0 ? `To answer: npm start -- "MESSAGE" ${run.id}` : run.output.known,
  );
} finally {
  await agent.close();
}
