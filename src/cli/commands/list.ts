import { connect } from "../terminal/connection.js";
import { describeList } from "../terminal/record-view.js";
import { print, printJson, say } from "../terminal/terminal.js";

export async function list({ limit, json }: { limit: number; json?: boolean }): Promise<number> {
  const { client, host } = await connect();
  const page = await client.list(limit);
  if (json) printJson(page);
  else
    print(
      page.runs.length > 0 ? describeList(page.runs) : 'No runs yet. Start one with: sixphase run "TASK"',
    );

  for (const reason of page.unreadable ?? []) say(reason);
  if (page.next && !json) say("There are older runs. Show more with --limit.");
  const orphans = (await host?.engine.orphans()) ?? [];
  if (orphans.length > 0) say(`Nothing is running ${orphans.join(", ")}. Carry on with: sixphase resume`);
  return 0;
}
