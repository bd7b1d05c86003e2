import { connect, mentionIfPaused } from "../connection.js";
import { say } from "../terminal.js";

export async function send(id: string, text: string): Promise<number> {
  const connection = await connect();
  await connection.client.send(id, text);
  say("Sent. The agent reads it before its next step.");
  await mentionIfPaused(connection, id);
  return 0;
}

export async function cancel(id: string): Promise<number> {
  const { client, host } = await connect();
  await client.cancel(id);
  // A paused run has no process to end it, and ending it needs no model.
  if (host?.engine.adopt(id)) await host.engine.settled(id);
  say(`Cancelled ${id}. Any changes so far are kept on its branch.`);
  return 0;
}
