// @module-tag slow

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BUGGY, folderWith, repoWith } from "../support/files.js";
import { png } from "../support/images.js";
import { environment, startCli } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();

function run(input, ...args) {
  const running = startCli(["run", ...args], environment(model), repoWith(BUGGY));
  running.child.stdin.on("error", () => {}).end(input);
  return running.ended;
}

describe.concurrent("run", () => {
  test("takes the task from stdin, and files to attach", async () => {
    const script = model.script();
    const picture = png();
    const folder = folderWith({ "a.png": picture, "b.log": "BOOM" });
    const flags = ["a.png", "b.log"].flatMap((name) => ["--attach", join(folder, name)]);
    const { code, stdout } = await run(`Two\nlines ${script.marker}\n`, "-", "--json", ...flags);
    expect([code, JSON.parse(stdout).task]).toEqual([0, `Two\nlines ${script.marker}`]);
    const [request] = script.of("action");
    expect(request.images).toMatchObject([{ data: picture.toString("base64") }]);
    expect(request.text).toContain('"b.log">\nBOOM');
  });

  const folder = folderWith({ large: Buffer.alloc(11 * 1024 * 1024) });
  test.each([
    ["no task on stdin", " \n", ["-"]],
    ["too long", "x".repeat(600_000), ["-"]],
    ["cannot be read", "", ["Look", "--attach", join(folder, "missing")]],
    ["over the limit", "", ["Look", "--attach", join(folder, "large")]],
  ])("says: %s", async (words, input, args) => {
    expect(await run(input, ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  });
});
