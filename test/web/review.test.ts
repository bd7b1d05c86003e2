// A finished run, as someone reads it who has to decide whether to merge it.

import { expect, test } from "vitest";
import { call, calls, held, say, use } from "../stand-in/replies.js";
import { BUGGY, FIX, git } from "../support/files.js";
import { pushTo, revise } from "../support/revisions.js";
import { StartedRun, useService } from "../support/service.js";
import { ADDS, KEEPS, rewriting, SUMS, testsOf } from "../support/sums.js";
import { button, expectAccessible, region, shows, useBrowser } from "./browser.js";
import { endedBatch, provenRun } from "./scenes.js";

const service = useService({ "workflows.yaml": "defaults: { thinking_level: off }" });
const open = useBrowser();
const openRun = ({ id }, options) => open(service, `#/runs/${id}`, options);
const file = (page, path) => page.locator(".file", { has: page.getByText(path, { exact: true }) });
const write = (path, content) => use("write_file", { path, content });
const forkOf = async (run, body) =>
  new StartedRun(service, (await (await run.post("fork", body)).json()).id).finished();

test.each([
  ["light", 1280],
  ["dark", 1280],
  ["light", 360],
])(
  "it opens on the advice, the answer, the proof, the concerns and the diff, in %s at %i pixels",
  async (colorScheme, width) => {
    const run = await provenRun(service, { "dist/split.min.js": "minified\n" });
    const page = await openRun(run, { colorScheme, viewport: { width, height: 900 } });
    await shows(page, "3 files changed");
    await shows(page, "Iteration 1");
    await shows(page, "Ready for your review");

    const parts = [
      "Stop splitBill",
      "Ready for your review",
      "rounds down",
      "no cent is lost or invented",
      "Needs your eye",
      "3 files changed",
      "Iteration 1",
    ];
    const tops = await Promise.all(
      parts.map(async (text) => (await page.getByText(text).first().boundingBox()).y),
    );
    expect(tops).toEqual(tops.toSorted((a, b) => a - b));
    expect(await page.title()).toMatch(/^Stop splitBill from losing cents.* · Runs · Sixphase$/);

    expect(await page.locator(".file strong").allTextContents()).toEqual([
      "src/split.js",
      "test/split.test.js",
      "dist/split.min.js",
    ]);
    expect(await file(page, "src/split.js").locator(".added .hljs-keyword").first().textContent()).toBe("if");
    await shows(file(page, "dist/split.min.js"), "generated");
    expect(await page.getByText("minified").count()).toBe(0);
    await button(page, "Comment on src/split.js, line 2").click();
    await page.keyboard.type("Why?");
    await expectAccessible(page);

    await file(page, "test/split.test.js").getByRole("button").first().click();
    await button(region(page, "Needs your eye"), "test/split.test.js").click();
    await expect
      .poll(() => page.evaluate(() => document.activeElement.closest(".file")?.textContent))
      .toContain("a bill for nobody is refused");
  },
);

test.each([
  ["Read it closely", { action: [write("NOTES.md", "Notes.\n")] }, { checks: ["true"] }],
  [
    "Do not merge as it is",
    { action: [write("NOTES.md", "Notes.\n")] },
    { checks: ["true"], require: "proven" },
  ],
  ["Test it yourself", { action: [write("NOTES.md", "Notes.\n")] }, { files: { "a.txt": "a\n" } }],
  ["Do not merge", { action: [FIX, use("report_blocked", { reason: "No spec." })] }, {}],
  ["Not finished", {}, { max_cost_usd: 0.0001 }],
])("the advice is %s", async (advice, replies, options) => {
  const page = await openRun(await service.run(replies, options));
  expect(await region(page, "Outcome").getByRole("heading").textContent()).toBe(advice);
  expect(await page.getByRole("main").innerText()).not.toMatch(/sixphase [a-z]+ \w{14}|--[a-z]+-?[a-z]/);
});

test("a check that passed only for the agent is not green", async () => {
  const answer = held(say("Done."));
  const run = await service.start({ action: [calls(...FIX.content, call("run_test_suite")), answer] });
  await answer.requested;
  await run.post("cancel");
  const page = await openRun(await run.finished());

  await shows(region(page, "Outcome"), "the run ended before Sixphase had seen the checks pass");
  await shows(region(page, "Checks"), "It passed for the agent in iteration 1.");
  expect(await page.locator(".outcome .good, .meters .good").count()).toBe(0);
});

test("comments on lines outlast a reload, and become one revision, which shows the whole branch", async () => {
  const first = await provenRun(service);
  const script = service.model.scriptAfter(first.script, {
    action: [write("README.md", "Shares.\n"), say("Documented.")],
  });
  const page = await openRun(first);
  await button(page, "Comment on src/split.js, line 1").focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.keyboard.type("Was this ever right?");
  await button(page, "Comment on src/split.js, line 3").click();
  await page.keyboard.type(`Document this. ${script.marker}`);
  await button(page, "Comment on test/split.test.js, line 14").click();
  await page.keyboard.type("Never mind.");

  await page.reload();
  await shows(page, "3 comments, not yet sent");
  await file(page, "test/split.test.js").getByRole("button", { name: "Discard" }).click();
  await button(page, "Revise with comments").click();
  await expectAccessible(page);
  await page.route("**/revise", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Start").click();
  await shows(page, "Could not reach");
  await button(page, "Start").click();
  await shows(region(page, "Outcome"), "Documented.");

  const { members } = await service.get(`runs/${first.id}/family`);
  expect(members.map(({ run }) => run.task).slice(1)).toEqual([
    `About src/split.js, removed line 2: Was this ever right?\n\nAbout src/split.js, line 3: Document this. ${script.marker}`,
  ]);
  expect(script.of("action")[0].text).toContain("+  const share = Math.floor(cents / people);");
  expect(git(first.repo, "show", `${first.record.branch}:README.md`)).toBe("Shares.");

  await shows(region(page, "Outcome"), "Stop splitBill from losing cents");
  await shows(region(page, "Needs your eye"), "test/split.test.js");
  await shows(page, "3 files changed on the branch");
  await button(page, "This run").click();
  await shows(page, "1 file changed since");

  await page.getByRole("link", { name: "The run before it" }).first().click();
  await shows(page, "The branch has moved on");
  await shows(page, "2 files changed");
  expect(await page.getByText("not yet sent").count()).toBe(0);
});

test("a follow-up goes by its own message, in its title, its trace, the list and its family", async () => {
  const child = service.model.script();
  const first = await service.run(
    { action: [use("delegate", { workflow: "researcher", task: `Look first ${child.marker}` }), FIX] },
    { task: "Mend the sum" },
  );
  await revise(first, "Explain it", say("It adds."));
  const fork = await forkOf(first, { message: "Now subtract instead" });
  await forkOf(fork, { message: "On second thoughts, multiply" });
  const page = await openRun(fork);

  expect(await page.locator("h1").textContent()).toBe("Now subtract instead");
  await shows(region(page, "Outcome"), "It follows: Mend the sum");
  const own = page.locator(".iteration", { hasText: "Follow-up" });
  await shows(own, "Now subtract instead");
  expect(await own.textContent()).not.toContain("inherited");

  const family = region(page, "Family").getByRole("listitem");
  await expect
    .poll(() => family.allInnerTexts())
    .toEqual(
      [
        /^Mend the sum.*First run/s,
        /^Look first.*Delegated/s,
        /^Explain it.*Revision/s,
        /^Now subtract.*Fork/s,
        /^On second thoughts.*Fork/s,
      ].map((text) => expect.stringMatching(text)),
    );
  expect(await family.nth(3).getAttribute("aria-current")).toBe("page");
  await expectAccessible(page);

  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await shows(page.getByRole("listitem").filter({ hasText: "Now subtract instead" }), /^Fork · /);
});

test("a feature's run leads to its other attempts, and their critics and gates", async () => {
  const { features } = await endedBatch(service);
  const [rejected, accepted] = features[0].attempts;
  const page = await openRun({ id: rejected.runs.critic });
  const attempts = region(page, "Family").getByRole("listitem");

  await shows(attempts.first(), "rejected");
  await attempts.last().getByRole("link", { name: "gate" }).click();
  await shows(page, accepted.runs.gate);
  await shows(region(page, "Family"), "Attempts at login");
});

test("an answer's Markdown is rendered, with no HTML, no script and no outside request", async () => {
  const answer = [
    "# Ready for your review",
    "It is **done** in `add.sh`.<img src=x onerror=alert(1)> <b>raw</b>",
    "It imports __init__.py, and 2*3*4 is 24.",
    "3. third\n4. fourth",
    "| File | Lines |\n|---|--:|\n| add.sh | 1 |",
    "```python\nimport os\n```",
    "![chart](https://example.com/?secret) [github.com](https://example.org/a) [run](javascript:alert(1)) [here](#/features)",
    "[hidden]: https://example.net/unseen",
  ].join("\n\n");
  const page = await openRun(await service.run({ action: [say(answer)] }, { files: BUGGY }));
  const shown = region(page, "Outcome").locator(".markdown").first();
  await shown.waitFor();

  expect(await shown.locator("strong, code, td, .hljs-keyword").allTextContents()).toEqual([
    "done",
    "add.sh",
    "add.sh",
    "1",
    "import",
  ]);
  expect(await shown.locator("ol").getAttribute("start")).toBe("3");
  expect(await shown.locator("img, b, h1, h2").count()).toBe(0);
  for (const text of [
    "<b>raw</b>",
    "Image: chart (example.com)",
    "github.com (example.org)",
    "[hidden]: ",
    "__init__.py",
  ])
    expect(await shown.innerText()).toContain(text);
  expect(await shown.locator("a").evaluateAll((links) => links.map(({ host }) => host))).toEqual([
    "example.com",
    "example.org",
    "example.net",
  ]);
  await expect
    .poll(() => page.locator(".iteration .clipped").first().textContent())
    .toBe("Ready for your review");
  await expectAccessible(page);
  await button(page, "Show as written").click();
  await shows(region(page, "Outcome"), "2*3*4");
});

test("the advice is green only while the branch is known to be as the run left it", async () => {
  const run = await service.run({ action: [FIX] });
  const page = await openRun(run);
  const says = async (advice) => {
    await page.reload();
    await shows(page.locator(".advice h2"), advice);
  };
  await says("Ready for your review");
  await page.route("**/branch", (route) => route.abort());
  await says("Check the branch first");
  await page.unrouteAll();
  pushTo(run.repo, run.record.branch, { "add.sh": "exit 1\n" });
  await says("The branch has moved on");
  git(run.repo, "branch", "-D", run.record.branch);
  await says("The branch is gone");
});

test("a fork of a revision is judged and shown as the whole branch, with a test that an earlier run weakened", async () => {
  const skipped = { "test/sum.test.js": testsOf(ADDS.replace("test(", "test.skip("), KEEPS) };
  const first = await service.run({ action: [rewriting(skipped)] }, { files: SUMS });
  const revision = await revise(first, "Add notes", write("NOTES.md", "Notes.\n"));
  const fork = await forkOf(revision, { message: "Look again" });
  expect(fork.record).toMatchObject({ verified: false, proof: { grade: "weakened" } });

  const page = await openRun(fork);
  await shows(page, "Do not merge as it is");
  await shows(file(page, "test/sum.test.js"), "test.skip");
  await shows(region(page, "Needs your eye"), "test/sum.test.js");
});

test("the diff folds nothing on the agent's own word, and marks what its lines do not show", async () => {
  const script =
    "ln -s dos.txt link; echo x >tool; chmod +x tool; printf 'a\\r\\n' >dos.txt; printf 'a\\0' >hidden.js";
  const marked = (line) => `// Code generated by a tool. Do not edit.\n${line}\n`;
  const files = {
    "sixphase.yaml": JSON.stringify({ scripts: { odd: script } }),
    "dos.txt": "a\n",
    "api.go": marked("old"),
  };
  const action = [
    rewriting({ "api.go": marked("new"), "auth.js": marked("letIn()") }, files),
    use("run_script", { name: "odd" }),
  ];
  const page = await openRun(await service.run({ action }, { files }));

  await shows(file(page, "auth.js"), "letIn()");
  const marks = {
    "api.go": "generated",
    link: "symlink",
    tool: "executable",
    "dos.txt": "line endings",
    "hidden.js": "binary",
  };
  for (const [path, mark] of Object.entries(marks)) await shows(file(page, path).locator(".badge"), mark);
  await shows(page, "1 is binary, and cannot be shown.");
});
