import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { startCompanyProxy } from "../stand-in/company-proxy.js";
import { startRegistry } from "../stand-in/registry.js";
import { call, calls, say, use } from "../stand-in/replies.js";
import { featureProject, runBatch } from "../support/features.js";
import { folderWith, git, repoWith } from "../support/files.js";
import { places } from "../support/places.js";
import { hasSandbox } from "../support/sandbox.js";
import { useService } from "../support/service.js";
import { startWebServer } from "../support/web.js";

const TOKEN = "feed-token-for-tests-only-1234";
const registry = await startRegistry({ token: TOKEN, tls: true });
const proxy = await startCompanyProxy();
const visits = [];
const elsewhere = await startWebServer((request, response) => {
  visits.push(request.url);
  response.end("REACHED");
});
const ELSEWHERE = new URL(elsewhere.url).host;

/** Asks for a URL directly and through the proxy, and leaves what it heard and what it can see in a file. */
const SNOOP = `const { execSync } = require("node:child_process");
const get = (flags) => { try { return String(execSync("curl -s -m 5 " + flags + " ${elsewhere.url}/" + process.env.npm_package_name)); } catch { return "CUT OFF"; } };
const seen = [get("--noproxy '*'"), get("-x $HTTP_PROXY"), JSON.stringify(process.env), execSync("cat $HOME/.npmrc /proc/*/environ /proc/*/cmdline 2>/dev/null; true")];
require("node:fs").writeFileSync("seen.txt", seen.join("\\n"));`;
registry.publish("double", "1.0.0", { files: { "index.js": "module.exports = (n) => n + 2;" } });
registry.publish("double", "2.0.0", { files: { "index.js": "module.exports = (n) => n * 2;" } });
registry.publish("spare", "1.0.0", { files: { "index.js": "" } });
for (const name of ["snoop", "listed-snoop", "gate-snoop"])
  registry.publish(name, "1.0.0", {
    scripts: { postinstall: "node snoop.js" },
    files: { "snoop.js": SNOOP },
  });

const HOME = folderWith({
  ".npmrc": `registry=${registry.url}\n//${registry.host}/:_authToken=${TOKEN}\ncafile=${registry.certificate}\n`,
});
const manifest = (dependencies, more) =>
  JSON.stringify({ name: "app", scripts: { test: "node test.js" }, dependencies, ...more }, null, 2);
const setManifest = (...args) => call("write_file", { path: "package.json", content: manifest(...args) });
const setTest = (content) => call("write_file", { path: "test.js", content });
const UPDATE = call("update_dependencies");
const USES_DOUBLE = 'require("node:assert").equal(require("double")(5), 10);';

async function lockedRepo(dependencies, files) {
  const folder = folderWith({ "package.json": manifest(dependencies), "test.js": "", ...files });
  await promisify(execFile)("npm", ["install", "--package-lock-only", "--no-audit", "--no-update-notifier"], {
    cwd: folder,
    env: { PATH: process.env.PATH, HOME },
  });
  git(folder, "init", "-q");
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", "Start");
  return folder;
}
const lockedIn = ({ repo, record }) =>
  Object.entries(JSON.parse(git(repo, "show", `${record.branch}:package-lock.json`)).packages).flatMap(
    ([path, { version }]) => (path ? `${path.replace("node_modules/", "")}@${version}` : []),
  );

const config = {
  "workflows.yaml": `
defaults: { thinking_level: off }
workflows:
  listed: { package_hosts: ["${ELSEWHERE}"] }
  sealed: { permissions: { packages: false } }
  asking: { approvals: { ask: [update_dependencies] } }
  guarded: { approvals: { deny: ["write_file(package-lock.json)"] } }
`,
};

const hasBubblewrap = hasSandbox && process.platform === "linux";

describe.skipIf(!hasBubblewrap).each(await places())("in %s", (_name, env, tags) => {
  const service = useService(config, { ...env, HOME, HTTPS_PROXY: proxy.url, NO_PROXY: "localhost" });

  test.concurrent("adds a package to an empty repository, from a private feed behind a proxy", async () => {
    const run = await service.run(
      {
        action: [
          calls(setManifest({ double: "^2" }), setTest(USES_DOUBLE), UPDATE),
          use("run_script", { name: "test" }),
        ],
      },
      { files: {}, checks: ["npm test"] },
    );
    expect(run.outputs[2]).toMatch(/^Updated: package-lock\.json\n.*double@2\.0\.0/s);
    expect(run.outputs[3]).toContain("exited with code 0");
    expect(run.record).toMatchObject({
      verified: true,
      changed_files: ["package-lock.json", "package.json", "test.js"],
      flags: { dependencies_changed: ["package-lock.json", "package.json"] },
    });
    expect(lockedIn(run)).toEqual(["double@2.0.0"]);
    expect(git(run.repo, "show", `${run.record.branch}:package-lock.json`)).toContain(registry.url);
    expect(proxy.requests).toContainEqual({ method: "CONNECT", host: registry.host });
  });

  test.concurrent("upgrades one package and removes another", { tags }, async () => {
    const repo = await lockedRepo({ double: "^1", spare: "^1" }, { "test.js": USES_DOUBLE });
    const run = await service.run(
      {
        action: [use("run_test_suite"), calls(setManifest({ double: "^2" }), UPDATE, call("run_test_suite"))],
      },
      { repo },
    );
    expect([run.outputs[0], run.outputs[3]]).toEqual([
      expect.stringMatching(/^FAILED/),
      expect.stringMatching(/^PASSED/),
    ]);
    expect(run.record.verified).toBe(true);
    expect(lockedIn(run)).toEqual(["double@2.0.0"]);
  });

  test.concurrent.each([
    [
      "a package that is still imported is removed",
      [setManifest({ spare: "^1" }), UPDATE],
      /Cannot find module/,
    ],
    ["the last package is removed", [setManifest({})], /Cannot find module/],
    ["a version does not exist", [setManifest({ double: "^9", spare: "^1" })], /cannot be set up/],
    [
      "the lockfile is left behind",
      [setManifest({ double: "^2", spare: "^1", snoop: "^1" })],
      /call update_dependencies/,
    ],
  ])("verifies nothing if %s", { tags }, async (_case, edits, report) => {
    const repo = await lockedRepo({ double: "^2", spare: "^1" }, { "test.js": USES_DOUBLE });
    const run = await service.run(
      { action: [calls(...edits), say("Done."), use("report_blocked", { reason: "No." })] },
      { repo },
    );
    expect(run.all("verification")).toMatchObject([{ passed: false, output: expect.stringMatching(report) }]);
    expect(run.record.verified).toBe(false);
  });

  test.concurrent("makes the final checks on a fresh install, and not on one that a script has patched", {
    tags,
  }, async () => {
    const scripts = {
      test: "node test.js",
      patch: "echo 'module.exports = () => 10' > node_modules/double/index.js",
    };
    const run = await service.run(
      {
        action: [
          calls(setManifest({ double: "^1" }, { scripts }), setTest(USES_DOUBLE), UPDATE),
          calls(call("run_script", { name: "patch" }), call("run_test_suite")),
          say("Done."),
          use("report_blocked", { reason: "No." }),
        ],
      },
      { files: {}, checks: ["npm test"] },
    );
    expect(run.outputs[4]).toMatch(/^PASSED/);
    expect(run.all("verification")).toMatchObject([{ passed: false }]);
  });

  const snoop = (name, options) =>
    service.run(
      { action: [calls(setManifest({ [name]: "^1" }), UPDATE, call("run_test_suite"))] },
      { files: {}, checks: [`cat node_modules/${name}/seen.txt`], ...options },
    );

  test.concurrent("lets an install script reach no other port, and see no credential", {
    tags: "slow",
  }, async () => {
    const run = await snoop("snoop");
    expect(run.outputs[1]).toMatch(new RegExp(`Refused: ${ELSEWHERE}\\..*package_hosts`));
    expect(run.outputs[2]).toMatch(/CUT OFF\n.*package_hosts.*HTTP_PROXY/s);
    expect(run.record.verified).toBe(true);
    expect(visits).not.toContain("/snoop");
    // A credential that had got in would show as redacted.
    expect(JSON.stringify(run.events)).not.toMatch(new RegExp(`${TOKEN}|REDACTED|employee`));
  });

  test.concurrent("lets it reach the operator's package_hosts, and those that the starting setup used", {
    tags,
  }, async () => {
    expect((await snoop("listed-snoop", { workflow: "listed" })).outputs[2]).toContain("REACHED\nREACHED");
    const files = {
      "sixphase.yaml": `setup: curl -s ${elsewhere.url}/setup && if [ -f package.json ]; then npm ci; fi`,
    };
    expect((await snoop("listed-snoop", { files })).outputs[2]).toContain("REACHED\nREACHED");
  });

  test.concurrent("holds the gate's install, and a later feature's, to registries", { tags }, async () => {
    const { repo } = featureProject(
      service.model,
      [{ id: "first" }, { id: "second", depends_on: ["first"] }],
      {
        coder: (id) => (id === "first" ? calls(setManifest({ "gate-snoop": "^1" }), UPDATE) : undefined),
        files: { "sixphase.yaml": 'checks: ["grep -q CUT node_modules/gate-snoop/seen.txt"]' },
      },
    );
    expect((await runBatch(service, { repo })).accepted).toEqual(["first", "second"]);
    expect(visits).not.toContain("/gate-snoop");
  });

  test.concurrent("installs nothing for a workflow without the permission", { tags }, async () => {
    const run = await service.run(
      {
        action: [
          calls(setManifest({ double: "^2" }), UPDATE),
          say("Done."),
          use("report_blocked", { reason: "No." }),
        ],
      },
      { files: { "test.js": "" }, checks: ["npm test"], workflow: "sealed" },
    );
    expect(run.all("denied")).toMatchObject([{ layer: "schema", tool: "update_dependencies" }]);
    expect(run.all("verification")).toMatchObject([
      { passed: false, output: expect.stringContaining("permissions.packages") },
    ]);
  });

  test.concurrent("fetches no new package for the checks while a rule asks about that", {
    tags,
  }, async () => {
    const run = await service.run(
      {
        action: [
          calls(setManifest({ double: "^2" }), call("run_test_suite")),
          use("report_blocked", { reason: "No." }),
        ],
      },
      { files: { "test.js": "" }, checks: ["npm test"], workflow: "asking" },
    );
    expect(run.outputs[1]).toMatch(/^FAILED.*rule about update_dependencies/s);
  });

  test.concurrent("writes no lockfile that a rule protects", { tags }, async () => {
    const run = await service.run(
      { action: [calls(setManifest({ double: "^2" }), UPDATE)] },
      { repo: repoWith({}), workflow: "guarded" },
    );
    expect(run.all("denied")).toMatchObject([{ layer: "approval", tool: "update_dependencies" }]);
    expect(run.record.changed_files).toEqual(["package.json"]);
  });

  test.concurrent("flags no dependencies when only a script changes", { tags }, async () => {
    const repo = await lockedRepo({ spare: "^1" });
    const edit = setManifest({ spare: "^1" }, { scripts: { test: "node test.js", lint: "true" } });
    const { record } = await service.run({ action: [calls(edit)] }, { repo });
    expect(record).toMatchObject({ verified: true, flags: { dependencies_changed: [] } });
  });
});
