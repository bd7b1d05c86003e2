import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { saveFiles } from "../../src/cli/terminal/save-files.js";
import { oneLine } from "../../src/cli/terminal/terminal.js";
import { folderWith } from "../support/files.js";

const save = (folder, ...paths) =>
  saveFiles(
    paths.map((path) => ({ path, size: 3 })),
    folder,
    async () => Buffer.from("new"),
  );
const contentsOf = (folder) => readdirSync(folder, { recursive: true }).sort();

test("files are saved beside the user's own, and saving them again is no error", async () => {
  const folder = folderWith({ "a/mine": "old" });
  await save(folder, "a/b/c");
  expect(await save(folder, "a/b/c", "d")).toMatchObject([
    { saved_to: join(folder, "a/b/c") },
    { path: "d" },
  ]);
  expect(["a/mine", "a/b/c", "d"].map((path) => readFileSync(join(folder, path), "utf8"))).toEqual([
    "old",
    "new",
    "new",
  ]);
});

test.for([
  ["mine", "already there"],
  ["mine/a", "already there"],
  ["sub", "already there"],
  ["linked/a", "is a link"],
  ["dangling", "is a link"],
  ...["../a", "sub/../../a", "/a", "..\\a", ".Git/config", ""].map((path) => [path, "not a safe name"]),
])("nothing is saved if one is %s", async ([path, why]) => {
  const links = { "out/linked": { link: "../other" }, "out/dangling": { link: "../other/none" } };
  const around = folderWith({ "out/mine": "old", "out/sub/a": "old", "other/b": "old", ...links });
  const before = contentsOf(around);
  await expect(save(join(around, "out"), "first", path)).rejects.toThrow(why);
  expect([contentsOf(around), readFileSync(join(around, "out/mine"), "utf8")]).toEqual([before, "old"]);
});

test("a folder that is a file gets a clear error", async () => {
  await expect(save(join(folderWith({ a: "" }), "a"), "b")).rejects.toThrow(/^--out: .*Name a folder/);
});

test("a name cannot pass for two in a list", () => {
  expect(["é 1", "a\n9  b\u202e"].map(oneLine)).toEqual(["é 1", '"a\\n9  b\\u{202e}"']);
});
