import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readMarkdown } from "../support/markdown.js";
import { PROJECT } from "../support/process.js";

const FILES = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
  cwd: PROJECT,
  encoding: "utf8",
})
  .split("\0")
  .filter((path) => path && !path.startsWith("test/fixtures/") && existsSync(join(PROJECT, path)));

function exists(target) {
  const [path, anchor] = target.split("#");
  return existsSync(join(PROJECT, path)) && (!anchor || readMarkdown(path).anchors.includes(anchor));
}

function broken(mentions) {
  expect(mentions.length).toBeGreaterThan(10);
  return mentions.filter(({ target }) => !exists(target));
}

test("every relative link in the Markdown leads to a file, and to a heading if it names one", () => {
  const links = FILES.filter((file) => file.endsWith(".md")).flatMap((file) =>
    readMarkdown(file)
      .links.filter((link) => !/^[a-z]+:/.test(link))
      .map((link) => ({ file, target: link.startsWith("#") ? file + link : join(dirname(file), link) })),
  );
  expect(broken(links)).toEqual([]);
});

test("every page that the code, the config or a comment in the tests names exists", () => {
  const PAGE = /(?<![\w/.])(docs\/[\w/-]+|[\w/]+\/README)\.md(#[\w-]+)?/g;
  // Where Sixphase looks for a spec in a user's repository.
  const USUAL_SPEC = /^docs\/(spec|BRD)\.md$/i;
  const mentions = FILES.filter((file) => !/^suites\/|\.(md|png)$/.test(file)).flatMap((file) => {
    const text = readFileSync(join(PROJECT, file), "utf8");
    // The tests' code is full of made-up repositories.
    const searched = file.startsWith("test/") ? (text.match(/^\s*(\/\/|\/?\*).*/gm) ?? []).join("\n") : text;
    return (searched.match(PAGE) ?? [])
      .filter((target) => !USUAL_SPEC.test(target))
      .map((target) => ({ file, target }));
  });
  expect(broken(mentions)).toEqual([]);
});
