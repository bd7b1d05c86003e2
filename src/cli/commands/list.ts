import { connect } from "../terminal/connection.js";
import { mentionPausedWork } from "../terminal/paused.js";
import { describeList } from "../terminal/record-view.js";
import { print, printJson, say } from "../terminal/terminal.js";

export async function list({
  limit,
  by,
  json,
}: {
  limit: number;
  by?: string;
  json?: boolean;
}): Promise<number> {
  const { client, host } = await connect();
  const page = await client.list(limit, undefined, { requested_by: by });
  if (json) printJson(page);
  else if (page.runs.length > 0) print(describeList(page.runs));
  else print(by ? `No run that was read is by ${by}.` : 'No runs yet. Start one with: sixphase run "TASK"');

  for (const reason of page.unreadable ?? []) say(reason);
  if (page.next && !json) say("There are older runs. Show more with --limit.");
  await mentionPausedWork(host, (ids) => `Nothing is running ${ids}. Carry on with: sixphase resume`);
  return 0;
}
