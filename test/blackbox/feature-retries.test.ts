import { describe, expect, test } from "vitest";
import { held } from "../stand-in/replies.js";
import {
  ACCEPT,
  batchEnded,
  featureProject,
  history,
  reject,
  runBatch,
  startBatch,
  writing,
} from "../support/features.js";
import { PROJECT, until } from "../support/process.js";
import { useService } from "../support/service.js";

const service = useService({
  "workflows.yaml": "workflows:\n  critic: { thinking_level: off }",
  "service.yaml": "features: { max_attempts: 2 }",
});

const post = async (message) =>
  expect((await service.request("POST", "feature-retries", message)).status).toBe(202);
const featuresOf = async (repo) => (await service.get(`features?repo=${encodeURIComponent(repo)}`)).features;

/** Waits for a later message to fail five times, which gives those before it time to be handled. */
async function drained() {
  const marker = `marker-${crypto.randomUUID()}`;
  await post({ marker });
  await until(async () =>
    (await service.get("feature-retries/poison")).messages.some(({ message }) => message.includes(marker)),
  );
}

describe.concurrent("the feature-retries queue", { timeout: 300_000 }, () => {
  test("starts an outside system's retry one level up, once however often it is sent", async () => {
    const { repo, requestsOf } = featureProject(service.model, [{ id: 7 }, { id: 8, passes: true }], {
      critic: () => reject("No."),
    });
    await runBatch(service, { repo });

    const message = { repo, feature_id: 7, reason: "The flaky service is back." };
    await Promise.all([post(message), post(message), post({ repo, feature_id: "8" })]);
    await until(async () => (await featuresOf(repo))[0].attempts[2]?.outcome);
    await post(message);
    await drained();

    expect((await featuresOf(repo)).map(history)).toEqual([
      ["low rejected", "med rejected", "high rejected"],
      [],
    ]);
    expect(requestsOf("coder", 7).at(-1).text).toMatch(/No\..*The flaky service is back/s);
  });

  test("starts no second attempt for a duplicate of its own message, or for a feature under way", {
    tags: "slow",
  }, async () => {
    const gate = held(writing({ "A.txt": "ok" }));
    const options = {
      critic: (_id, nth) => (nth === 1 ? reject("No.") : ACCEPT),
      coder: (_id, nth) => (nth === 2 ? gate() : undefined),
    };
    const { repo } = featureProject(service.model, [{ id: "A" }], options);
    const id = await startBatch(service, { repo });
    await gate.requested;

    const [{ attempts }] = await featuresOf(repo);
    await post({ repo, feature_id: "A", after_run_id: attempts[0].run_id });
    await post({ repo, feature_id: "A" });
    await drained();
    gate.release();
    expect(history((await batchEnded(service, id)).features[0])).toEqual(["low rejected", "med accepted"]);
  });

  test("takes a message again that it could not act on the first time", { tags: "slow" }, async () => {
    const gate = held(writing({ "A.txt": "ok" }));
    const features = [{ id: "A" }, { id: "B", depends_on: ["C"] }, { id: "C" }];
    const { repo } = featureProject(service.model, features, {
      coder: (id) => (id === "A" ? gate() : undefined),
    });
    const id = await startBatch(service, { repo, only: ["A"] });
    await gate.requested;
    await post({ repo, feature_id: "B" });
    await until(async () => (await service.get(`features/${id}`)).features[1].status === "skipped");
    gate.release();
    expect((await batchEnded(service, id)).notices.join()).toContain("A retry of feature B was asked for");

    await runBatch(service, { repo, only: ["C"] });
    await post({ repo, feature_id: "B" });
    await until(async () => (await featuresOf(repo))[1].passes);
  });

  test.each([
    ["not JSON at all", "expected object"],
    [{ repo: "/somewhere" }, "feature_id"],
    [{ repo: PROJECT, feature_id: "1" }, "SIXPHASE_REPOS"],
  ])("reports the message %j as poison", async (message, error) => {
    await post(message);
    const isIt = (report) => report.message === JSON.stringify(message);
    const report = await until(async () => (await service.get("feature-retries/poison")).messages.find(isIt));
    expect(report.error).toContain(error);
    expect(
      await until(() =>
        service.poisonQueue().then((texts) => texts.some((text) => text.includes(message.repo ?? message))),
      ),
    ).toBe(true);
  });
});
