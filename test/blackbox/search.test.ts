import { describe, expect, test } from "vitest";
import { call, calls } from "../stand-in/replies.js";
import { folderWith, git, repoWith } from "../support/files.js";
import { useService } from "../support/service.js";

const service = useService({ "workflows.yaml": "defaults: { thinking_level: off }" });

const search = (query, path) => call("search_files", { query, path });
const outputs = async (where, ...each) =>
  (await service.run({ action: [calls(...each)] }, { ...where, checks: [] })).outputs;

describe.concurrent("search_files", () => {
  test("shows the match in a bundle of one line, and those in other files", async () => {
    const filler = "var é=1;".repeat(130_000);
    const files = {
      "a.min.js": `${filler}needle()${filler}`,
      "z.js": "needle\n",
      ".gitattributes": "*.min.js -diff\n",
    };
    const [found] = await outputs({ files }, search("needle"));
    expect(found).toMatch(/^a\.min\.js:1:….{100}needle\(\).{192}…\nz\.js:1:needle$/);
  });

  test("says which files have more matches than it shows", { tags: "slow" }, async () => {
    const files = { "a.log": "needle in a long log\n".repeat(100_000), "z.js": "needle\n" };
    const [found] = await outputs({ files }, search("needle"));
    expect(found).toMatch(/z\.js:1:needle\n\[There are more matches.*a\.log\]$/);
  });

  test("carries on past a file on which the pattern backtracks", { tags: "slow" }, async () => {
    const others = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`m${index}`, "none\n"]));
    const files = { "a.txt": `${"a".repeat(60)}!\n`, ...others, "z.txt": "aaa\n" };
    const [found] = await outputs({ files }, search("^(?:a+)+$"));
    expect(found).toMatch(/^z\.txt:1:aaa\n\[Skipped.*: a\.txt\]$/);
  });

  test("names binary files that match, and UTF-16 files that it cannot read", async () => {
    const files = { "a.bin": Buffer.from("\0needle"), "wide.cs": Buffer.from("\ufeffthread", "utf16le") };
    const [binary, wide] = await outputs({ files }, search("needle"), search("thread"));
    expect(binary).toMatch(/^Nothing.*Binary.*a\.bin/s);
    expect(wide).toMatch(/^Nothing.*UTF-16.*wide\.cs/s);
    expect(
      await outputs({ files: { a: "a" } }, search("absent"), search("("), search("a", "nowhere")),
    ).toEqual(["No matches.", "No matches.", expect.stringContaining("nowhere does not exist")]);
  });

  test("looks in an ignored folder that it is pointed at, but not through symlinks or into .git", {
    tags: "slow",
  }, async () => {
    const outside = folderWith({ secret: "needle" });
    const setup = [
      "mkdir -p node_modules/left/.git && cd node_modules/left",
      "echo needle | tee index.js .env .git/config",
      `ln -s ${outside} door && ln -s ${outside}/secret peephole`,
    ].join(" && ");
    const files = {
      ".gitignore": "node_modules/\n",
      "node_modules/forced.js": "",
      "setup.sh": setup.replace("needle", "nee''dle"),
      "sixphase.yaml": "setup: sh setup.sh",
    };
    const line = "node_modules/left/index.js:1:needle";
    expect(
      await outputs(
        { files },
        search("needle", "node_modules"),
        search("ne+dle", "node_modules/left/index.js"),
        search("needle"),
        call("list_files", { path: "node_modules/left", glob: "*.js" }),
      ),
    ).toEqual([
      `${line}\n[The operator's rules withhold 1 file here.]`,
      line,
      "No matches.",
      "node_modules/left/index.js",
    ]);
  });

  test("says that it left out a submodule, and searches one that it is pointed at", {
    tags: "slow",
  }, async () => {
    const repo = repoWith({});
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", repoWith({ "lib.c": "needle" }), "sub");
    git(repo, "commit", "-qm", "Add a submodule");
    expect(
      await outputs({ repo }, search("needle"), search("needle", "sub"), call("list_files", { path: "sub" })),
    ).toEqual([expect.stringMatching(/^Nothing.*Submodules.*: sub\]$/s), "sub/lib.c:1:needle", "sub/lib.c"]);
  });
});
