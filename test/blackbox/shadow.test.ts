import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { failing, hanging, say, use } from "../stand-in/replies.js";
import { FIX, folderWith, git } from "../support/files.js";
import { until } from "../support/process.js";
import { StartedRun, useService } from "../support/service.js";
import { startWebServer } from "../support/web.js";

const outside = await startWebServer((_, response) => response.end("ok"));
const flag = { enabled: true, isDown: false };
const flagsmith = await startWebServer(({ url, headers }, response) => {
  if (flag.isDown) return;
  if (url !== "/api/v1/flags/" || headers["x-environment-key"] !== "flagsmith-key-for-tests")
    return response.writeHead(401).end();
  const feature = { id: 1, name: "sixphase-coder-variant-live" };
  response.end(JSON.stringify([{ feature, enabled: flag.enabled, feature_state_value: null }]));
});

const hookLog = join(folderWith(), "hook ran");
const shadow = { variant: "high", share: 1, max_cost_usd: 2 };
const workflows = {
  coder: { shadow },
  switched: { shadow: { ...shadow, live: true } },
  rare: { shadow: { ...shadow, share: 0 } },
  wide: {
    shadow: { ...shadow, without_hooks: true },
    permissions: { shell_exec: true, net_access: true },
    allowed_hosts: [outside.host],
    hooks: { before_tool: [`touch '${hookLog}'`] },
  },
};
const SERVICE = { webhook_url: `${outside.url}/hook`, max_unfinished_runs: 1 };
const service = useService(
  { "workflows.yaml": JSON.stringify({ workflows }), "service.yaml": JSON.stringify(SERVICE) },
  { SIXPHASE_WEBHOOK_SECRET: "webhook-secret-for-tests", SIXPHASE_FLAGSMITH_KEY: "flagsmith-key-for-tests" },
);
const configure = (more) =>
  writeFileSync(join(service.configFolder, "service.yaml"), JSON.stringify({ ...SERVICE, ...more }));
const hasEnded = ({ id }) => until(() => outside.requests.some(({ body }) => body.includes(id)));

/** The shadow's script is made once the real run has its own, since both have the same task. */
async function pair(realReplies, shadowReplies, options) {
  let script;
  const summary = () => {
    script = service.model.scriptAfter(real.script, shadowReplies);
    return say("It ended.");
  };
  const real = await service.start({ ...realReplies, summary }, options);
  await real.finished();
  const id = real.record.experiment.shadow_run_id;
  await until(async () => (await service.request("GET", `runs/${id}`)).ok);
  await hasEnded(real);
  return { real, shadow: new StartedRun(service, id, script, real.repo) };
}

test("the variant runs from the same commit on its own budget, delivers nothing, and is compared", async () => {
  const { real, shadow } = await pair({ action: [say("Looks fine.")] }, { action: [FIX] });
  await shadow.finished();

  expect(real.record).toMatchObject({
    variant: "low",
    experiment: { flag: "sixphase-coder-variant-live", value: false, decided_by: "config" },
  });
  expect(shadow.record).toMatchObject({
    variant: "high",
    trial: { kind: "shadow", of: real.id },
    base_commit: real.record.base_commit,
    max_cost_usd: 2,
    verified: true,
    branch: null,
  });
  expect(git(real.repo, "branch", "--list", "sixphase/*")).toBe("");
  expect(await shadow.diff()).toContain("$1 + $2");
  expect(outside.requests.filter(({ body }) => JSON.parse(body).data.id === shadow.id)).toEqual([]);

  const report = await service.get("report");
  expect(report.workflows).toMatchObject([{ workflow: "coder", runs: 1, cost_usd: real.record.cost_usd }]);
  expect(report.shadows).toMatchObject([
    {
      pairs: 1,
      better: null,
      sides: [
        { variant: "high", succeeded_alone: 1 },
        { variant: "low", succeeded: 0 },
      ],
    },
  ]);
});

test("a shadow asks nobody, and reaches nothing outside", { tags: "slow" }, async () => {
  const action = [
    use("fetch_url", { url: `${outside.url}/page` }),
    use("ask_user", { question: "Which?" }),
    use("run_command", { command: "true" }),
    FIX,
  ];
  const { shadow } = await pair({}, { action }, { workflow: "wide" });
  await shadow.finished();
  expect(shadow.all("denied").map(({ tool }) => tool)).toEqual(["fetch_url", "ask_user", "run_command"]);
  expect(shadow.all("approval")).toEqual([]);
  expect(shadow.record.verified).toBe(true);
  expect(outside.requests.map(({ url }) => url)).not.toContain("/page");
  expect(existsSync(hookLog)).toBe(false);
});

test("a shadow that hangs or fails leaves the real run alone, and takes no real run's place", {
  tags: "slow",
}, async () => {
  const hung = await pair({ action: [FIX] }, { thinking: hanging });
  await until(() => hung.shadow.script.requests[0]);
  const failed = await pair({ action: [FIX] }, { thinking: failing(403, "permission_error") });
  expect((await failed.shadow.finished()).record.stop_reason).toBe("model_error");
  for (const { real } of [hung, failed])
    expect((await real.refresh()).record).toMatchObject({ status: "completed", verified: true });
  await hung.shadow.post("cancel");
});

test("shadows have a daily cap of their own", { tags: "slow" }, async () => {
  configure({ shadow_daily_cost_usd: 0.0001 });
  const { shadow } = await pair({}, {});
  expect((await shadow.finished()).record).toMatchObject({
    stop_reason: "budget",
    cost_usd: 0,
    error: expect.stringContaining("shadow_daily_cost_usd"),
  });
  configure();
});

test("the flag swaps live and shadow, a share of 0 draws none, and a run with its own level takes no part", {
  tags: "slow",
}, async () => {
  const { real, shadow } = await pair({}, {}, { workflow: "switched" });
  expect([real.record, (await shadow.finished()).record]).toMatchObject([
    { variant: "high", thinking_level_source: "flag" },
    { variant: "low" },
  ]);
  const undrawn = await service.run({}, { workflow: "rare" });
  expect(undrawn.record.experiment.shadow_run_id).toBeNull();
  await hasEnded(undrawn);
  const own = await service.run({}, { thinking_level: "off" });
  expect(own.record.experiment).toBeNull();
  await hasEnded(own);
});

test("Flagsmith decides once for each run, and the config decides while it is down", {
  tags: "slow",
}, async () => {
  configure({ flags: { provider: "flagsmith", api_url: `${flagsmith.url}/api/v1/` } });
  let readsAtStart;
  const action = (_, index) => {
    readsAtStart ??= flagsmith.requests.length;
    flag.enabled = false;
    return index < 5 ? use("read_file", { path: "add.sh", limit: index + 1 }) : say("Done.");
  };
  const { real, shadow } = await pair({ action }, {});
  expect(real.record).toMatchObject({
    variant: "high",
    iterations: 6,
    experiment: { value: true, decided_by: "flagsmith" },
  });
  expect((await shadow.finished()).record.variant).toBe("low");
  expect(flagsmith.requests).toHaveLength(readsAtStart);

  Object.assign(flag, { enabled: true, isDown: true });
  expect((await pair({}, {})).real.record).toMatchObject({
    status: "completed",
    variant: "low",
    experiment: { decided_by: "config" },
    notices: [expect.stringContaining("could not be read from flagsmith")],
  });
});
