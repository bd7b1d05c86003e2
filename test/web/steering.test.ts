import { expect, test } from "vitest";
import { hanging, held, say, use } from "../stand-in/replies.js";
import { BUGGY, FIX, repoWith } from "../support/files.js";
import { useService } from "../support/service.js";
import { button, expectAccessible, region, shows, unfold, useBrowser } from "./browser.js";
import { CONFIG, waitingRun } from "./scenes.js";

const service = useService(CONFIG);
const open = useBrowser();
const openRun = (run) => open(service, `#/runs/${run.id}`);
const recordAt = (page) => service.get(`runs/${page.url().split("/").at(-1)}`);

test("a run is started from the form, and followed to a verified branch and its diff", async () => {
  const { marker } = service.model.script({ action: [FIX, say("It adds now.")] });
  const page = await open(service);
  await button(page, "New run").click();
  await page.getByLabel("Task", { exact: true }).fill(`Fix it ${marker}`);
  await page.getByLabel("Repository").fill("/not/allowed");
  await button(page, "Start").click();
  await shows(page.getByRole("alert"), "may not work on /not/allowed");
  await expectAccessible(page);

  await page.getByLabel("Repository").fill(repoWith(BUGGY));
  await page.getByLabel("Thinking level").selectOption("min");
  await page.getByLabel("Cost cap").fill("2.5");
  await button(page, "Start").dblclick();
  await shows(region(page, "Outcome"), "yes, Sixphase ran: sh test/add.sh");
  const { runs } = await service.get("runs");
  expect(runs).toMatchObject([{ task: `Fix it ${marker}`, thinking_level: "min", max_cost_usd: 2.5 }]);
  await shows(region(page, "Outcome"), runs[0].branch);
  await shows(region(page, "Time and cost"), `$${runs[0].cost_usd.toFixed(4)}`);

  await shows(page.locator(".added"), "+echo $(($1 + $2))");
  await shows(page.locator(".removed"), "-echo $(($1 - $2))");
});

test("a start whose reply is lost can be sent again, and makes one run", async () => {
  const page = await open(service);
  await page.route("**/api/runs", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "New run").click();
  await page.getByLabel("Task", { exact: true }).fill("Only once");
  await page.getByLabel("Repository").fill(repoWith(BUGGY));
  await button(page, "Start").click();
  await shows(page.getByRole("alert"), "Could not reach");
  await button(page, "Start").click();
  await region(page, "Outcome").waitFor();
  expect((await service.get("runs")).runs.filter(({ task }) => task === "Only once")).toHaveLength(1);
});

test("a thought shows while it is being written, and the run can be cancelled", async () => {
  const thinking = held({ ...hanging, ...say("A thought that is still being written. ".repeat(20)) });
  const run = await service.start({ thinking });
  const page = await openRun(run);
  await shows(page, "Iteration 1");
  thinking.release();
  await shows(page.locator(".streaming"), "still being written");
  expect((await run.refresh()).all("thought")).toEqual([]);

  await page.getByLabel("Message to the agent").fill("A draft");
  await button(page, "Cancel run").click();
  await button(page, "Yes, cancel it").click();
  await shows(page.getByRole("status"), "cancelled");
  expect(await page.getByLabel("Message to the agent").inputValue()).toBe("A draft");
});

test("a message is shown as queued until the agent has it", async () => {
  const [first, second] = [held(FIX), held(say("Done."))];
  const run = await service.start({ action: [first, second] });
  const page = await openRun(run);
  await first.requested;
  await page.getByLabel("Message to the agent").fill("Keep it short");
  await page.keyboard.press("Control+Enter");
  await shows(page, "queued for the next iteration");
  first.release();
  await shows(page.locator(".iteration"), "Keep it short");
  await shows(page.locator(".iteration > button"), "message");
  await page.getByText("queued for the next").waitFor({ state: "detached" });
  await second.requested;
  expect(run.script.of("action")[1].text).toContain("Keep it short");
  second.release();
});

test("an iteration shows its phases, the critique and what it changed, and a command is approved", async () => {
  const run = await waitingRun(service);
  const page = await openRun(run);
  const second = page.locator(".iteration", { hasText: "Iteration 2" });
  await expect
    .poll(() => second.locator(".phases > div > dt").allTextContents())
    .toEqual(["Pre-check", "Thinking", "Critique", "Thinking", "Action", "Tools", "Post"]);
  await shows(second, "The plan answers without running anything.");
  await shows(second.locator("> button"), "plan revised");
  await shows(second.locator("del"), "answer");
  await shows(second.locator("ins"), "run the checks");
  await second.getByRole("button", { name: /^edit_file/ }).click();
  await shows(second.locator(".input"), "$1 - $2");
  await shows(region(page, "Checks"), "for the agent in iteration 2");

  const card = region(page, "Approve run_command?");
  expect(await card.locator(".code").textContent()).toBe("sh add.sh -2 3");
  await button(card, "Approve").click();
  await shows(region(page, "Outcome"), "negative ones included");
  expect((await run.refresh()).all("approval").at(-1).status).toBe("approved");
});

test("a long command is shown whole, with its hidden characters, and is denied with a reason", async () => {
  const command = `echo start${"\n".repeat(40)}echo \u202eend`;
  const run = await service.start({ action: [use("run_command", { command })] });
  const page = await openRun(run);
  const card = region(page, "Approve run_command?");
  expect(await card.locator(".code").textContent()).toBe(command.replace("\u202e", "\\u{202e}"));
  await card.getByLabel("Reason to deny").fill("Too odd");
  await button(card, "Deny").click();
  expect((await run.finished()).all("approval").at(-1)).toMatchObject({
    status: "denied",
    answer: "Too odd",
  });
  await shows(page.locator(".iteration > button"), "denied");
});

test("a question is answered, and a plan is reviewed", async () => {
  const action = [use("ask_user", { question: "Sum or difference?" }), FIX];
  const run = await service.start({ action, thinking: say("Swap the sign.") }, { workflow: "reviewed" });
  const page = await openRun(run);
  await shows(region(page, "The agent has a question"), "Sum or difference?");
  await page.getByLabel("Your answer").fill("The sum");
  await button(page, "Answer").click();

  const plan = region(page, "Review the plan");
  for (const text of ["Swap the sign.", "edit_file", "$1 + $2"]) await shows(plan, text);
  await button(plan, "Approve").click();
  expect((await run.finished()).outputs[0]).toContain("The user answered: The sum");
  expect(run.record.verified).toBe(true);
});

test("a run is forked from an iteration, and the fork is followed up", async () => {
  const run = await service.run({ action: [use("read_file", { path: "add.sh" }), FIX] });
  const page = await openRun(run);
  await unfold(page);
  await button(page.locator(".iteration", { hasText: "Iteration 1" }), "Fork from here").click();
  await page.getByRole("dialog").getByLabel("Message").fill("Leave it as it is");
  await button(page, "Start").click();
  await shows(page, "Forked after iteration 1");
  await shows(page.locator(".iteration", { hasText: "Iteration 1" }), "inherited");
  await shows(page, "Leave it as it is");
  await region(page, "Outcome").waitFor();

  const fork = await recordAt(page);
  expect(fork.forked_from).toEqual({ run_id: run.id, iteration: 1 });
  const charted = async () =>
    (await page.locator(".bars td:last-child").allTextContents()).reduce(
      (sum, text) => sum + +text.slice(1),
      0,
    );
  await expect.poll(charted).toBeCloseTo(fork.cost_usd, 3);

  await button(page, "Follow up").click();
  await page.getByRole("dialog").getByLabel("Message").fill("One more thing");
  await button(page, "Start").click();
  await shows(page, `Forked after iteration ${fork.iterations}`);
  expect((await recordAt(page)).forked_from.run_id).toBe(fork.id);
});

test("the context gauge counts the compactions", async () => {
  const text = (name) =>
    Array.from({ length: 130 }, (_, line) => `${name} line ${line} of some text`).join("\n");
  const files = Object.fromEntries([..."abcdefgh"].map((name) => [name, text(`file ${name}`)]));
  const run = await service.run(
    { action: Object.keys(files).map((path) => use("read_file", { path })) },
    { files },
  );
  const page = await openRun(run);
  const context = region(page, "Context");
  const compactions = run.all("compaction");
  await shows(
    context,
    new RegExp(`${compactions.length} compactions?, the last in iteration ${compactions.at(-1).iteration}`),
  );
  await shows(context, "of 12K tokens");
  const folded = page.locator('.iteration > [aria-expanded="false"]', { hasText: "compacted" });
  await shows(folded.first(), `Iteration ${compactions.at(-1).iteration}`);
});

test("the diff shows new, deleted, renamed, binary and long files, and a change of mode", async () => {
  const command =
    "rm gone; mv old 'nëw name'; printf '\\0\\1' >image; chmod +x tool; seq 1000 >long; printf x >bare";
  const files = { gone: "-- a/x\n", old: "Some text that moves.\n", tool: "true\n" };
  const answer = held(say("Done."));
  const run = await service.start({ action: [use("run_command", { command }), answer] }, { files });
  const page = await openRun(run);
  await button(page, "Diff").click();
  await shows(page, "No file has changed");
  await button(page, "Approve").click();

  const file = (name) => page.locator(".file", { has: page.locator("strong", { hasText: name }) });
  await shows(file("gone"), "deleted");
  await shows(file("gone").locator(".removed"), "--- a/x");
  await file("nëw name").waitFor();
  await shows(file("image"), "A binary file.");
  await shows(file("tool"), "executable");
  await shows(file("bare"), "No newline at end of file");
  expect(await file("long").locator(".added").count()).toBe(399);
  await file("long").getByRole("button", { name: "Show more" }).click();
  await shows(file("long"), "+799");

  // Someone who is reading the diff as the run ends keeps their place.
  answer.release();
  await region(page, "Outcome").waitFor();
  await shows(file("long"), "+799");
});

test("a run shows the instructions and skills that it loaded, and leads to a delegated run that waits", async () => {
  const child = service.model.script({ action: [use("ask_user", { question: "How deep?" })] });
  const files = {
    "AGENTS.md": "Be brief.\n",
    ".claude/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies.\n---\nKeep it tidy.\n",
  };
  const action = [
    use("use_skill", { name: "tidy" }),
    use("delegate", { workflow: "researcher", task: `Look. ${child.marker}` }),
  ];
  const page = await openRun(await service.start({ action }, { files }));
  await shows(page, "instructions AGENTS.md");
  await shows(page, "skill loaded tidy");
  await page.getByRole("link", { name: "The delegated researcher run is waiting" }).click();
  await page.getByLabel("Your answer").fill("Not very");
  await button(page, "Answer").click();
  await page.getByRole("link", { name: "Parent run" }).click();
  await region(page, "Outcome").waitFor();
  await unfold(page);
  await shows(page, "delegation ended");
});
