import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, calls, say } from "../stand-in/replies.js";
import { BUGGY, repoWith } from "../support/files.js";
import { png } from "../support/images.js";
import { appWith } from "../support/library.js";
import { StartedRun, useService } from "../support/service.js";
import { button, download, expectAccessible, region, shows, unfold, useBrowser } from "./browser.js";

const service = useService({ "workflows.yaml": "defaults: { thinking_level: off }" });
const open = useBrowser();

const file = (name, content) => ({ name, mimeType: "", buffer: Buffer.from(content) });
const write = (path, content) => call("write_file", { path, content });
const shownId = (page) => page.url().split("/").at(-1);

async function post(path, body) {
  const { id } = await (await service.request("POST", path, body)).json();
  return new StartedRun(service, id).finished();
}

async function newRun(task) {
  const page = await open(service);
  await button(page, "New run").click();
  await page.getByLabel("Task", { exact: true }).fill(task);
  return page;
}

test("a run is started with attachments and an earlier result, and its files are downloaded", async () => {
  const earlier = await post("runs", { task: service.model.script({ action: [say("It was 41.")] }).marker });
  const markup = "<script>alert(1)</script> é\n";
  const script = service.model.script({
    action: [calls(write("out/été 1.html", markup), write("empty", "")), say("Written.")],
  });
  const page = await newRun(`Report ${script.marker}`);
  await page.getByLabel("No repo").check();
  await page.getByLabel("Attachments").setInputFiles([file("sales.csv", "é,1\n"), file("none.txt", "")]);
  await page.getByLabel("Attachments").setInputFiles(file("chart.png", png()));
  await page.getByLabel("Earlier runs").fill(` ${earlier.id}, `);
  await expectAccessible(page);
  await button(page, "Start").click();
  await shows(region(page, "Outcome"), "Written.");

  const [request] = script.of("action");
  expect(request.text).toMatch(/é,1.*It was 41/s);
  expect(request.images).toHaveLength(1);
  expect(await download(page, "out/été 1.html")).toEqual({ name: "été 1.html", text: markup });
  expect(await download(page, "empty")).toEqual({ name: "empty", text: "" });
  await shows(page, "2 files changed.");
  expect(await page.getByRole("main").innerText()).not.toMatch(/branch|commit/i);
  await expectAccessible(page);

  await page.route("**/file?*", (route) => route.abort());
  await button(page, "Download empty").click();
  await shows(page.getByRole("alert"), "It was not downloaded.");
  await page.getByRole("link", { name: `Given the result of ${earlier.id}` }).click();
  await shows(region(page, "Outcome"), "It was 41.");
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await shows(region(page, "Finished"), "no repository");
});

test("attachments over a limit get a clear error, and a run in a repository takes the rest", async () => {
  const script = service.model.script();
  const page = await newRun(script.marker);
  const pick = (files) => page.getByLabel("Attachments").setInputFiles(files);
  const refused = (text) => shows(page.getByRole("alert"), text);
  await page.getByLabel("Repository", { exact: true }).fill(repoWith(BUGGY));

  await pick(file("large.log", Buffer.alloc(10.5 * 1024 * 1024)));
  await refused("512 KiB over the limit of 10 MiB");
  await button(page, "Start").click();
  await refused("Nothing was sent");
  await button(page, "Remove large.log").click();
  await pick([
    file("a.pdf", "%PDF-1"),
    ...Array.from({ length: 10 }, (_, n) => file(`${n}.txt`, `Note ${n}`)),
  ]);
  await refused("A task can have 10 attachments. Remove 1.");
  await button(page, "Remove 0.txt").click();
  await button(page, "Start").click();
  await refused("a.pdf is neither UTF-8 text");
  await button(page, "Remove a.pdf").click();
  await button(page, "Start").click();

  await region(page, "Outcome").waitFor();
  expect(script.of("action")[0].text.match(/Note \d/g)).toHaveLength(9);
  expect(await page.getByLabel("Your next message").count()).toBe(0);
});

test("a conversation is taken turn by turn, and reads as one even once its start is gone", async () => {
  let script = service.model.script({ action: [say("Which day?")] });
  const first = await post("runs", { task: `Book a room ${script.marker}` });
  const page = await open(service, `#/runs/${first.id}`, { viewport: { width: 360, height: 740 } });
  const take = async (text, answer) => {
    script = service.model.scriptAfter(script, { action: [say(answer)] });
    await page.getByLabel("Your next message").fill(`${text} ${script.marker}`);
    await button(page, "Take the next turn").click();
    await shows(region(page, "Outcome"), answer);
    return shownId(page);
  };
  const second = await take("Monday", "For how many?");
  await take("Four <b>people</b>", "Booked.");

  await shows(region(page, "Conversation"), "Which day?");
  expect(await region(page, "Conversation").innerText()).toMatch(
    /Book a room.*Which day\?.*Monday.*For how many\?.*Four <b>people<\/b>/s,
  );
  await expectAccessible(page);
  rmSync(join(service.env.SIXPHASE_HOME, "runs", first.id), { recursive: true });
  await page.getByRole("link", { name: "The turn before it" }).click();
  await shows(region(page, "Conversation"), "Earlier turns have been removed");
  expect(shownId(page)).toBe(second);
});

test("a program's run shows its output and its validator's verdict, and offers no turn that would fail", async () => {
  const output = {
    name: "Ann <i>Lee</i>",
    total: 4,
    missing: [],
    rooms: [{ floor: 2, tags: ["quiet"] }, { floor: 3 }],
  };
  const validate = ({ total }) => total === 4 || "That is not the sum.";
  const app = await appWith(({ iteration }) => ({ answer: { ...output, total: iteration === 1 ? 5 : 4 } }), {
    home: service.env.SIXPHASE_HOME,
    workflows: { intake: { kind: "reasoning", output_schema: z.looseObject({ total: z.int() }), validate } },
  });
  let { id } = await app.run({ workflow: "intake", task: "Take it in" });
  const page = await open(service, `#/runs/${id}`);

  await shows(region(page, "Outcome"), "validator accepted the answer");
  expect(await region(page, "Outcome").locator(".output").first().innerText()).toMatch(
    /name\s+Ann <i>Lee<\/i>.*rooms\s+floor\s+2.*quiet/s,
  );
  await shows(region(page, "Checks"), "accepted");
  await unfold(page);
  await shows(page, "That is not the sum.");
  await shows(page, "This service cannot run the workflow intake.");
  expect(await page.getByRole("button", { name: /^Fork/ }).count()).toBe(0);
  expect(await page.getByLabel("Your next message").count()).toBe(0);
  await expectAccessible(page);

  for (let turn = 2; turn <= 7; turn++)
    ({ id } = await app.wait((await app.client.revise(id, { text: `Turn ${turn}` })).id));
  await page.goto(`${service.url}/#/runs/${id}`);
  await shows(region(page, "Conversation"), "Turn 2");
  expect(await region(page, "Conversation").innerText()).not.toContain("Take it in");
  await button(page, "Show earlier turns").click();
  await shows(region(page, "Conversation"), "Take it in");
});
