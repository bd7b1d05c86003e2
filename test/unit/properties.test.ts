import fc from "fast-check";
import { expect, test } from "vitest";
import { plain } from "../../src/cli/terminal/terminal.js";
import { endsInCycle } from "../../src/loop/phases.js";
import { tagged } from "../../src/runs/markup.js";
import { cutToFit } from "../../src/tools/cut.js";
import { OutOfBounds, resolveInside } from "../../src/workspace/commands/boundary.js";
import { folderWith } from "../support/files.js";

fc.configureGlobal({ seed: 6, numRuns: 300 });
const madeOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 12 });

test("no path resolves outside the checkout or into .git", async () => {
  const root = folderWith({
    "in/file": "",
    out: { link: folderWith() },
    "in/up": { link: ".." },
    "in/git": { link: "../.git" },
  });
  await fc.assert(
    fc.asyncProperty(
      madeOf("..", ".", "", "in", "out", "up", "git", ".git", "file", "new"),
      async (names) => {
        const place = await resolveInside(root, names.join("/")).catch((error) => error);
        if (place instanceof OutOfBounds) return;
        expect(`${place.absolute}/`.startsWith(`${root}/`)).toBe(true);
        expect(place.relative).not.toMatch(/^(out|in\/up|in\/git)(\/|$)|\.git|\.\./);
      },
    ),
  );
});

test("a cut result is never over its limit", async () => {
  const context = { run: { id: "run" }, store: { saveArtifact: async () => {} } };
  const lengths = fc.array(fc.oneof(fc.nat(60), fc.nat(5000)), { maxLength: 200, size: "max" });
  await fc.assert(
    fc.asyncProperty(lengths, fc.integer({ min: 1200, max: 9000 }), async (lines, limit) => {
      const text = lines.map((length) => "x".repeat(length)).join("\n");
      expect((await cutToFit({ text }, limit, context)).length).toBeLessThanOrEqual(limit);
    }),
  );
});

test("text cannot close its own tag or open another speaker's", () => {
  fc.assert(
    fc.property(madeOf("<", "/", ">", "tool_output", "sixphase", "USER_MESSAGE", " "), (pieces) => {
      expect(
        tagged("tool_output", pieces.join("")).match(/<\/?(tool_output|sixphase|user_message)>/gi),
      ).toHaveLength(2);
    }),
  );
});

test("no control character reaches the terminal", () => {
  fc.assert(
    fc.property(madeOf("\x1b", "[", "]", "2J", "\x07", "\r", "\x9b", "\b", "\u202e", "a"), (pieces) => {
      expect(plain(pieces.join(""))).toMatch(/^[[\]2Ja\ufffd]*$/);
    }),
  );
});

test.each([
  ["aaa", true],
  ["xababab", true],
  ["abcabcabc", true],
  ["aa", false],
  ["ababa", false],
  ["aaab", false],
  ["abcdabcdabcd", false],
])("the calls %s end in a cycle: %s", (signatures, expected) => {
  expect(endsInCycle([...signatures])).toBe(expected);
});
