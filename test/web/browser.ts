import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { KEY } from "../support/service.js";

const QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"].map(
  (feature) => `--disable-${feature}`,
);

function findChromium() {
  const found = process.env.PATH.split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find(existsSync);
  if (!found) throw new Error("The web page's tests need chromium on PATH.");
  return found;
}

/** Gives a function that opens the page. Every test fails on a script error, a broken policy or an outside request. */
export function useBrowser() {
  let browser;
  const faults = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args: [...QUIET, "--no-first-run"] });
  });
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(faults.splice(0)).toEqual([]);
  });
  afterAll(() => browser.close());

  return async ({ url }, address = "", { key = KEY, ...options } = {}) => {
    const localStorage = key ? [{ name: "sixphase.key", value: key }] : [];
    const context = await browser.newContext({
      viewport: { width: 1280, height: 900 },
      storageState: { cookies: [], origins: [{ origin: url, localStorage }] },
      ...options,
    });
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => {
      if (!request.url().startsWith(`${url}/`) || request.url().includes(KEY)) faults.push(request.url());
    });
    await page.goto(`${url}/${address}`);
    return page;
  };
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const region = (scope, name) => scope.getByRole("region", { name, exact: true });
export const shows = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

/** Clicks a file's button, and gives what the browser then saves. */
export async function download(page, path) {
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    button(page, `Download ${path}`).click(),
  ]);
  return { name: saved.suggestedFilename(), text: readFileSync(await saved.path(), "utf8") };
}

export async function expectAccessible(page) {
  await page.evaluate(axe.source);
  const { violations, passes } = await page.evaluate(() => window.axe.run());
  expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
  expect(passes.map(({ id }) => id)).toContain("color-contrast");
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
}

/** Unfolds every iteration of a run's trace, once `last` is there. */
export async function unfold(page, last = "Iteration 1") {
  await shows(region(page, "Trace"), last);
  const folded = page.locator('.iteration > [aria-expanded="false"]');
  while (await folded.count()) await folded.first().click();
}
