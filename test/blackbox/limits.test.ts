import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { held, say, use } from "../stand-in/replies.js";
import { BUGGY, folderWith, git, repoWith } from "../support/files.js";
import { useService } from "../support/service.js";

const allowed = folderWith();
const service = useService(
  { "workflows.yaml": "defaults: { thinking_level: off }" },
  { SIXPHASE_REPOS: `${allowed}, http://127.0.0.1:1/team` },
);
const configure = (text) => folderWith({ "service.yaml": text }, service.configFolder);
const spent = async () => (await service.get("runs")).runs.reduce((sum, { cost_usd }) => sum + cost_usd, 0);

const repo = join(allowed, "project");
git(allowed, "clone", "-q", repoWith(BUGGY), repo);
const post = (body) => service.request("POST", "runs", { task: "Fix it", repo, ...body });

describe("repo and ref", () => {
  const outside = repoWith(BUGGY);
  const trace = join(folderWith(), "trace");
  folderWith({ shortcut: { link: outside } }, allowed);

  test.each([
    [outside, 403],
    [`${allowed}/../${outside.split("/").at(-1)}`, 403],
    [`${allowed}/shortcut`, 403],
    [`file://${outside}`, 403],
    [`${allowed}-sibling`, 403],
    ["http://127.0.0.1:1/team-other/a.git", 403],
    ["http://127.0.0.1:1/team/../other/a.git", 403],
    ["http://127.0.0.1:1/team/..%2fother", 400],
    ["http://user:password@127.0.0.1:1/team/a.git", 400],
    [`ext::sh -c touch% ${trace}`, 400],
    [`--upload-pack=touch ${trace}`, 400],
    [`ssh://-oProxyCommand=touch${trace}/x`, 400],
  ])("the repo %s is refused with %i", async (given, status) => {
    expect((await post({ repo: given })).status).toBe(status);
    expect(existsSync(trace)).toBe(false);
  });

  test.each([`--output=${trace}`, "main:refs/heads/x", "+main", "a b", ""])(
    "the ref %j is refused",
    async (ref) => {
      const response = await post({ ref });
      expect([response.status, (await response.json()).detail]).toEqual([
        400,
        expect.stringMatching(/^ref: /),
      ]);
    },
  );
});

describe("limits", () => {
  test("unfinished runs and queued messages are refused past their limits, and accepted again below", async () => {
    configure("max_unfinished_runs: 2\nmax_queued_messages: 2");
    const gate = held(say("Done."));
    const run = await service.start({ action: [gate] }, { repo });
    await gate.requested;

    const { marker } = service.model.script({ action: [gate] });
    const starts = await Promise.all([1, 2, 3].map(() => post({ task: marker })));
    expect(starts.map(({ status }) => status).sort()).toEqual([202, 429, 429]);
    expect((await starts.find(({ status }) => status === 429).json()).detail).toContain(
      "max_unfinished_runs",
    );

    const messages = await Promise.all([1, 2, 3, 4].map((n) => run.post("messages", { text: `note ${n}` })));
    expect(messages.map(({ status }) => status).sort()).toEqual([202, 202, 429, 429]);
    gate.release();
    expect((await run.finished()).all("message")).toHaveLength(2);
    await expect.poll(async () => (await post()).status, { timeout: 60_000, interval: 200 }).toBe(202);
  });

  test("the daily cap is never exceeded, by runs in parallel whose every reply runs to its limit", async () => {
    configure("daily_cost_usd: 1.5");
    const action = (_, index) => ({
      ...use("read_file", { path: "add.sh", limit: index + 1 }),
      outputTokens: 1e9,
    });
    const runs = await Promise.all(Array.from({ length: 8 }, () => service.run({ action }, { repo })));

    const total = await spent();
    expect(total).toBeLessThanOrEqual(1.5);
    expect(total).toBeGreaterThan(1.4);
    for (const { record } of runs)
      expect(record).toMatchObject({
        stop_reason: "budget",
        error: expect.stringContaining("daily_cost_usd"),
      });
  });

  test("a run waits for calls in flight to give back what they hold, and does not fail", {
    tags: "slow",
  }, async () => {
    configure(`daily_cost_usd: ${(await spent()) + 0.3}`);
    const gate = held(say("Cheap."));
    const first = await service.start({ action: [gate] }, { repo });
    await gate.requested;
    const second = await service.start({}, { repo });
    expect((await second.seen("retry")).reason).toContain("daily cap");
    gate.release();
    for (const run of [first, second]) expect((await run.finished()).record.status).toBe("completed");
  });
});
