import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { folderWith, git, repoWith } from "../../support/files.js";
import { PROJECT } from "../../support/process.js";
import { atMost, median, repeat, row, sized, spread } from "../row.js";
import { startSixphase } from "../sixphase.js";
import { startModel } from "../task.js";

const PAIRS = sized(3, 1);
const read = (name) => JSON.parse(readFileSync(join(PROJECT, name), "utf8"));

/** What the machine's npm needs to reach its registry. */
const { HOME, NODE_EXTRA_CA_CERTS, HTTPS_PROXY, NO_PROXY } = process.env;

row("setup", "A second run's setup", async () => {
  const lock = read("package-lock.json");
  // The check says when it started. The packages are this project's own.
  const manifest = { ...read("package.json"), bin: undefined, scripts: { test: "node -p Date.now\\(\\)" } };
  const files = { "package.json": JSON.stringify(manifest), "package-lock.json": JSON.stringify(lock) };
  const model = await startModel();
  const sixphase = await startSixphase(model, "embedded", folderWith(), {
    HOME,
    NODE_EXTRA_CA_CERTS,
    HTTPS_PROXY,
    NO_PROXY,
  });

  async function untilFirstCheck(repo, isCached) {
    const script = await model.script([{ name: "run_test_suite", input: {} }]);
    const startedAt = Date.now();
    const { id } = await sixphase.perform(script, repo, { thinking_level: "off" });
    const { events } = await sixphase.get(`runs/${id}/events`);
    const of = (wanted) => events.find(({ type }) => type === wanted);
    expect(Boolean(of("setup").cached)).toBe(isCached);
    const packages = Number(of("setup").output.match(/added (\d+) packages/)[1]);
    return { ms: Number(of("tool_result").output.match(/\d{13}/)[0]) - startedAt, packages };
  }

  const samples = await repeat(PAIRS, async () => {
    const repo = repoWith({ ...files, "index.js": "// first\n" });
    const cold = await untilFirstCheck(repo, false);
    folderWith({ "index.js": "// second\n" }, repo);
    git(repo, "commit", "-qam", "Edit a source file");
    return { packages: cold.packages, cold: cold.ms, warm: (await untilFirstCheck(repo, true)).ms };
  });

  const [cold, warm] = ["cold", "warm"].map((kind) => samples.map((sample) => sample[kind]));
  const [{ packages }] = samples;
  const measure = `From \`POST /runs\` to the first check, with ${packages} packages: a second run against the first`;
  return {
    verdicts: [atMost(0.2, measure, median(warm), median(cold))],
    details: [
      ["Packages", "The first run, ms", "The second, after an edit to a source file"],
      [packages, spread(cold), spread(warm)],
    ],
    samples,
  };
});
