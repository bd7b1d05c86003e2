// @module-tag slow

import { expect, test } from "vitest";
import { hanging, held, say } from "../stand-in/replies.js";
import { BUGGY, FIX, git, repoWith, scratchRoot } from "../support/files.js";
import { cli, environment, startCli, until } from "../support/process.js";
import { KEY, Service, serveEmbedded, useModel } from "../support/service.js";

const model = useModel();

async function serveInNewHome() {
  const env = environment(model, { SIXPHASE_KEY: KEY, SIXPHASE_REPOS: scratchRoot });
  return Object.assign(new Service(), { model, env }, await serveEmbedded(env));
}

async function runInCli(env, action) {
  const script = model.script({ action });
  const repo = repoWith(BUGGY);
  const running = startCli(["run", `Fix the failing test ${script.marker}`], env, repo);
  const [, id] = await running.printed(/Started run (\w+)\n/);
  return { running, id, script, repo };
}

const ended = (service, { id }) =>
  until(async () => {
    const record = await service.get(`runs/${id}`);
    return record.stop_reason && record;
  });

test("two CLI runs and a server's run share a home, are each worked once, and are steered from elsewhere", async () => {
  const service = await serveInNewHome();
  const gates = [held(FIX), held(FIX), held(FIX)];
  const runs = await Promise.all([
    runInCli(service.env, [gates[0]]),
    runInCli(service.env, [gates[1]]),
    service.start({ action: [gates[2]] }),
  ]);
  await Promise.all(gates.map(({ requested }) => requested));

  for (const { id } of runs) {
    // A resume makes the server try to take the run, which it must leave to its owner.
    expect((await service.request("POST", `runs/${id}/resume`)).status).toBe(202);
    expect((await service.request("POST", `runs/${id}/messages`, { text: `http-${id}` })).status).toBe(202);
    expect((await cli(["send", id, `cli-${id}`], service.env)).code).toBe(0);
  }
  for (const gate of gates) gate.release();

  for (const run of runs) {
    const { id, script, repo, running } = run;
    expect(await ended(service, run)).toMatchObject({ verified: true, iterations: 2 });
    expect(script.requests.map(({ phase }) => phase).join()).toBe("thinking,action,thinking,action,summary");
    expect(script.of("action")[1].text.match(/(http|cli)-\w{14}/g)).toEqual([`http-${id}`, `cli-${id}`]);
    expect(git(repo, "show", `sixphase/${id}:add.sh`)).toContain("+");
    if (running) expect((await running.ended).code).toBe(0);
  }
  await service.stop();
});

test("a running server takes over a killed CLI's run, and a paused one only when asked to", {
  tags: "exhaustive",
}, async () => {
  const service = await serveInNewHome();
  const action = [FIX, hanging, say("Carried on.")];
  const [paused, killed] = await Promise.all([runInCli(service.env, action), runInCli(service.env, action)]);
  await until(() => paused.script.of("action")[1] && killed.script.of("action")[1]);
  await paused.running.kill("SIGINT");
  await killed.running.kill("SIGKILL");

  // The scan that found the killed run came after the pause, so it has passed over the paused one.
  expect(await ended(service, killed)).toMatchObject({ verified: true, answer: "Carried on." });
  expect(paused.script.of("action")).toHaveLength(2);
  expect((await cli(["list"], service.env)).stderr).toContain(`Nothing is running ${paused.id}`);

  await service.request("POST", `runs/${paused.id}/resume`);
  expect(await ended(service, paused)).toMatchObject({ verified: true, answer: "Carried on." });
  for (const { script } of [paused, killed]) expect(script.of("thinking")).toHaveLength(2);
  await service.stop();
});
