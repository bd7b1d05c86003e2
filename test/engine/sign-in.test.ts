import { expect, test } from "vitest";
import { principal } from "../stand-in/platform-auth.js";
import { say, use } from "../stand-in/replies.js";
import { SERVICE_KEY, useEntraService } from "../support/entra.js";
import { button, download, expectAccessible, shows, useBrowser } from "../web/browser.js";

const service = await useEntraService();
const open = useBrowser();
const ENTRA = "Sign in with Microsoft Entra ID";

async function signInAs(who, address) {
  service.platform.atKeyboard = who;
  const page = await open(service, address, { key: null });
  await button(page, ENTRA).click();
  return page;
}

test("the page signs in with Entra ID at the address that was asked for, acts as that person, and signs out", async () => {
  const run = await service.run();
  const page = await signInAs(principal("runner@example.test", ["Run"]), `#/runs/${run.id}`);
  await shows(page, "Signed in as entra:runner@example.test");
  await button(page, "Follow up").click();
  await button(page, "Start").click();
  await shows(page, "Asked by entra:runner@example.test");

  await button(page, "Sign out").click();
  await button(page, ENTRA).waitFor();
  await expectAccessible(page);
});

test("a person who is signed in with Entra ID downloads a run's file", async () => {
  const { marker } = service.model.script({
    action: [use("write_file", { path: "a.txt", content: "A\n" }), say("Written.")],
  });
  const { id } = await (await service.request("POST", "runs", { task: marker })).json();
  const page = await signInAs(principal("viewer@example.test", ["View"]), `#/runs/${id}`);
  expect(await download(page, "a.txt")).toEqual({ name: "a.txt", text: "A\n" });
});

test("a person with no role is told so, and can sign out or use a key", async () => {
  const page = await signInAs(principal("guest@example.test"));
  await shows(page, "entra:guest@example.test is signed in, and has no role here");
  await expectAccessible(page);
  await page.getByLabel("Or use a key").fill(SERVICE_KEY);
  await page.keyboard.press("Enter");
  await shows(page, "Signed in as service key");

  await button(page, "Sign out").click();
  await shows(page, "has no role here");
  await button(page, "Sign out").click();
  await button(page, ENTRA).waitFor();
});

test("a sign-in that has ended leads back to the button", async () => {
  const page = await signInAs(principal("viewer@example.test", ["View"]));
  await shows(page, "Signed in as");
  service.platform.sessions.clear();

  await shows(page, "Your sign-in has ended.");
  await button(page, ENTRA).waitFor();
});
