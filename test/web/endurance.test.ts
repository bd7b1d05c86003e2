import { expect, test } from "vitest";
import { newRunId } from "../../src/runs/id.js";
import { RunStore } from "../../src/runs/store.js";
import { DiskStorage } from "../../src/storage/disk.js";
import { call, calls, held, json, say, use } from "../stand-in/replies.js";
import { startCli } from "../support/process.js";
import { useService } from "../support/service.js";
import { button, region, shows, unfold, useBrowser } from "./browser.js";

const service = useService();
const open = useBrowser();

test("text from a model, a tool, a repository or a user stays text", async () => {
  const markup = (source) =>
    `<img src=x onerror="window.ran=1"><script>window.ran=1</script><b>${source}</b>`;
  const path = "<b>name<i>.txt";
  const run = await service.run(
    {
      thinking: say(markup("thought")),
      critique: json({ verdict: "proceed", gaps: [markup("gap")] }),
      action: [
        calls(
          call("read_file", { path }),
          call("write_file", { path, content: `${markup("diff")}\u202e\n` }),
        ),
        say(`${markup("answer")} [link](javascript:alert(1))`),
      ],
      summary: say(markup("summary")),
    },
    { task: markup("task"), files: { [path]: markup("file") }, thinking_level: "high" },
  );
  const page = await open(service);
  const injected = () => page.locator("main :is(img, script, b, a[href^=javascript])").count();
  await shows(page, markup("task"));
  expect(await injected()).toBe(0);
  await page.goto(`${service.url}/#/runs/${run.id}`);
  await unfold(page);
  for (const source of ["task", "thought", "gap", "file", "answer", "summary"])
    await shows(page, markup(source));
  await shows(page.locator(".file"), path);
  await shows(page.locator(".added"), `${markup("diff")}\\u{202e}`);
  expect(await injected()).toBe(0);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();

  // Were the page to try, the policy would stop it.
  const bare = await page.context().newPage();
  await bare.goto(service.url);
  await expect(bare.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>"))).rejects.toThrow(
    "TrustedHTML",
  );
});

/** A stored run that repeats a real run's first iteration, with an event from some later version in each. */
async function longRun(iterations) {
  const { id, events } = await service.run(
    { action: [use("read_file", { path: "add.sh" })] },
    { thinking_level: "high" },
  );
  const store = new RunStore(new DiskStorage(service.env.SIXPHASE_HOME, () => {}));
  const run = await store.create({ ...(await store.open(id)).spec, id: newRunId() });
  const bodies = events.map(({ seq, time, ...body }) => body);
  const first = [...bodies.filter(({ iteration }) => iteration === 1), { type: "not_invented_yet" }];
  const repeated = Array.from({ length: iterations }, (_, index) =>
    first.map((body) => ({
      ...body,
      iteration: index + 1,
      ...(body.type === "thought" && { text: `Plan ${index + 1}.` }),
    })),
  );
  await run.append({
    iteration: iterations,
    events: [...repeated.flat(), { ...bodies.at(-1), iteration: iterations }],
  });
  return run;
}

test("a run of 1,000 iterations keeps the document small, and any iteration can be reached", {
  tags: "exhaustive",
}, async () => {
  const page = await open(service, `#/runs/${(await longRun(1000)).id}`);
  const size = () => page.locator("*").count();
  await page.getByRole("button", { name: /^Iteration 1000/ }).click();
  await shows(page, "Plan 1000.");
  expect(await size()).toBeLessThan(1500);

  await page.getByLabel("Go to iteration").fill("500");
  await page.keyboard.press("Enter");
  await shows(page, "Plan 500.");
  await button(page, "Older").click();
  await shows(page, "Iterations 475 to 451 of 1000");
  expect(await size()).toBeLessThan(1500);
});

test("after the service is killed and restarted, the page has every step once", async () => {
  const read = (limit) => use("read_file", { path: "test/add.sh", limit });
  const third = held(read(3));
  const thinking = (_, index) => say(`Plan ${index + 1}.`);
  const run = await service.start({ thinking, action: [read(1), read(2), third, read(4)] });
  const page = await open(service, `#/runs/${run.id}`);
  await third.requested;
  await shows(page, "Plan 3.");

  await service.stop();
  await shows(page, "Reconnecting");
  // The page misses the rest of the run, and has to catch up.
  await page.context().setOffline(true);
  third.release();
  const restarted = startCli(["serve", "--port", new URL(service.url).port], service.env);
  await restarted.printed(/Listening on/);
  await run.finished();
  await page.context().setOffline(false);

  await region(page, "Outcome").waitFor();
  await unfold(page, "Iteration 5");
  expect((await page.locator(".thinking .markdown").allTextContents()).reverse()).toEqual(
    run.all("thought").map(({ text }) => text),
  );
  expect(await page.locator(".call").count()).toBe(4);
  // The start has one more row, for the baseline.
  expect(await page.locator(".phases > div").count()).toBe(run.all("phase").length + 1);
  await page.getByText("Reconnecting").waitFor({ state: "detached" });
});
