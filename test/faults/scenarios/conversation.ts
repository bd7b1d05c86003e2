// A run with no repository edits its attachment, and so does the turn that follows it.

import { expect } from "vitest";
import { call, calls } from "../../stand-in/replies.js";
import { inTurn, NO_THINKING, TALLY } from "./moves.js";

const path = "attachments/tally.txt";
const READ = call("read_file", { path });
const tally = (line) => call("edit_file", { path, old_text: "end", new_text: `${line}\nend` });
const MESSAGE = "Count on";

export default {
  name: "conversation",
  schedules: 400,
  files: TALLY,
  config: NO_THINKING,

  async play(user) {
    const attachments = [{ name: "tally.txt", data: btoa("start\nend\n") }];
    const id = await user.startRun({ task: "Keep the tally", repo: undefined, attachments });
    await user.waitUntilIdle();
    await user.startRun({ text: MESSAGE }, `runs/${id}/revise`);
  },

  reply: (request) =>
    inTurn(
      [calls(READ, tally("one")), ...(request.text.includes(MESSAGE) ? [calls(tally("two"), READ)] : [])],
      request,
    ),

  expectOutcome({ runs }) {
    const ended = { stop_reason: "answered", changed_files: [path], branch: null };
    expect(runs.map(({ record }) => record)).toMatchObject([
      ended,
      { ...ended, turn: { of: runs[0].record.id } },
    ]);
    expect(runs[1].events.findLast(({ type }) => type === "tool_result").output).toMatch(
      /^[^o]*start[^o]*one[^o]*two[^o]*end\s*$/,
    );
  },
};
