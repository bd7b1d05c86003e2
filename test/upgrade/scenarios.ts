// The runs in a recorded data folder. Between them, their histories hold every step of the loop.
// Each is killed at the reply marked `hanging`, or when it has had the event named by `until`.

import { failing, hanging, json, say, stopping, use } from "../stand-in/replies.js";
import { BUGGY, FIX } from "../support/files.js";

const read = (limit) => use("read_file", { path: "add.sh", limit });

export const CONFIG = {
  "service.yaml": "features: { parallel: 2 }",
  "workflows.yaml": `
defaults: { pass_env: [UPGRADED] }
workflows:
  sparse: { thought_mode: sparse }
  asking: { approvals: { ask: [write_file] }, approval_timeout_seconds: 20 }
`,
};

/** The batch is killed with one feature at the gate, and the other's second attempt with the critic. */
export const FEATURE_FILES = {
  "sixphase.yaml": `checks: [sh test/add.sh]\ne2e: test -n "$UPGRADED" || sleep 300\n`,
  "feature_list.json": JSON.stringify(
    ["A", "B"].map((id) => ({ id, description: "[the batch]", passes: false })),
  ),
};

export const SCENARIOS = {
  finished: { replies: { action: [FIX] }, until: "finished", callsLeft: [] },

  "after a fresh history, a revision and a message": {
    request: { thinking_level: "high" },
    replies: {
      action: [FIX, read(1), read(2), read(3), read(4), hanging],
      critique: (_, index) => json({ verdict: index === 4 ? "revise" : "proceed", gaps: [] }),
    },
    messageDuring: 3,
    callsLeft: ["action", "summary"],
  },

  "after failed checks, a surprise and a pause": {
    request: { workflow: "sparse" },
    replies: {
      action: [
        use("write_file", { path: "a.txt", content: "a" }),
        say("Done?"),
        stopping("pause_turn", say("So")),
        FIX,
        hanging,
      ],
    },
    callsLeft: ["action", "summary"],
  },

  "after an outage and a compaction": {
    request: { thinking_level: "off" },
    replies: {
      action: [
        FIX,
        failing(529, "overloaded_error"),
        read(1),
        stopping("model_context_window_exceeded"),
        hanging,
      ],
    },
    callsLeft: ["action", "summary"],
  },

  "on a timer": {
    replies: { action: [FIX, failing(429, "rate_limit_error", "Later", { "retry-after": "20" })] },
    until: "retry",
    callsLeft: ["action", "summary"],
  },

  "while waiting for an approval": {
    request: { workflow: "asking", thinking_level: "off" },
    replies: { action: [FIX, use("write_file", { path: "a.txt", content: "a" })] },
    until: "approval",
    callsLeft: ["action", "summary"],
  },

  "as a fork": {
    replies: { action: [FIX] },
    until: "finished",
    isForked: true,
    callsLeft: ["action", "summary"],
  },

  "as a revision": {
    replies: { action: [FIX] },
    until: "finished",
    isRevised: true,
    callsLeft: ["action", "summary"],
  },

  "as a turn with no repository": {
    request: {
      repo: null,
      attachments: [{ name: "add.sh", data: btoa(BUGGY["add.sh"]) }],
      checks: ["grep -q + attachments/add.sh"],
    },
    replies: { action: [use("edit_file", { ...FIX.content[0].input, path: "attachments/add.sh" })] },
    until: "finished",
    isFollowedUp: true,
    callsLeft: ["action", "summary"],
  },

  "while a delegated run works": {
    request: { thinking_level: "off" },
    replies: { action: [FIX, use("delegate", { workflow: "researcher", task: "[the child]" })] },
    until: "delegation",
    callsLeft: ["action", "summary"],
  },

  "while finishing": { replies: { action: [FIX], summary: hanging }, callsLeft: ["summary"] },
};
