import { setTimeout as sleep } from "node:timers/promises";
import { Client, ServiceError } from "../../api/client.js";
import type { Environment } from "../../config/settings.js";
import { isHttpUrl } from "../../config/urls.js";
import { messageOf, UserError } from "../../errors.js";
import { ok, type Part, problem, untried, type Verdict } from "../../jobs/deployment/findings.js";
import { TimeIsUp, within } from "../../system/time-limit.js";
import type { Finding } from "./finding.js";
import { type Examined, SLACK_SECONDS, takeFix, takeQuestions } from "./scripted-runs.js";

export interface Limits {
  /** For each part, in seconds. */
  timeout: number;
  /** For how many seconds to try again what a new role or a cold start would explain. */
  wait: number;
}

const RETRY_MS = 10_000;
const RESTING_ON_STORAGE = ["queue", "streaming", "engine", "sandbox", "isolation", "task"];
/** What the ingress and the Functions host answer until the app is up. With 0, nothing answered. */
const STARTING = [0, 404, 502, 503, 504];
const SERVICE_REMEDY =
  'Check SIXPHASE_URL, and that the service is running this release. On Azure, "az containerapp logs show" says why the app does not start.';

/** Tries each part of the service at SIXPHASE_URL. Parts are tried side by side, and reported in a fixed order. */
export async function examineDeployment(
  { SIXPHASE_URL: url, SIXPHASE_KEY: key }: Environment,
  { timeout, wait }: Limits,
  report: (finding: Finding) => void,
  onWait: (finding: Finding) => void,
): Promise<void> {
  if (!url || !isHttpUrl(url))
    throw new UserError(
      '--deployment checks a running service. Set SIXPHASE_URL to its http or https address and SIXPHASE_KEY to its own key, or run "azd hooks run postup".',
    );
  const client = new Client({ url, key });
  const patientUntil = performance.now() + wait * 1000;

  /** If the service fails a request, that is put down to the last subject. */
  const patiently = async (subjects: string[], look: () => Promise<Examined[]>): Promise<Examined[]> => {
    for (let isFirst = true; ; isFirst = false) {
      const found = await look().catch((error): Examined[] => [
        { subject: subjects.at(-1) ?? "", ...failureOf(error) },
      ]);
      const passing = found.find(({ may_pass }) => may_pass);
      const left = patientUntil - performance.now();
      if (!passing || left <= 0) return inOrder(subjects, found);
      if (isFirst) onWait(passing);
      await sleep(Math.min(RETRY_MS, left));
    }
  };
  const ask = (part: Part): Promise<Verdict> =>
    within(timeout + SLACK_SECONDS, () => client.checkPart(part, timeout));
  const one = (subject: string, look: () => Promise<Verdict>): Promise<Examined[]> =>
    patiently([subject], async () => [{ subject, ...(await look()) }]);
  const part = (name: Part): Promise<Examined[]> => one(name, () => ask(name));
  const show = async (...results: (Examined[] | Promise<Examined[]>)[]): Promise<void> => {
    for (const result of results)
      for (const { subject, status, detail } of await result) report({ subject, status, detail });
  };

  // The cheapest of the check's own routes, so that an earlier release which is still serving does not pass for this one.
  const service = await one("service", () => ask("secrets").then(() => ok(`${url} accepts the key`)));
  await show(service);
  if (isBroken(service)) return;

  const [storage, entity] = [part("storage"), part("entity")];
  const queue = storage.then((found) => (isBroken(found) ? [] : part("queue")));
  await show(part("config"), part("secrets"), part("telemetry"), storage, entity, queue);
  if (isBroken(await storage))
    return show(RESTING_ON_STORAGE.map((subject) => ({ subject, ...untried("storage does not work") })));

  const conditions = { client, seconds: timeout, hasInbox: !isBroken(await entity) };
  await show(
    patiently(["streaming", "engine"], () => takeQuestions(conditions)),
    patiently(["sandbox", "isolation", "task"], () => takeFix(conditions)),
  );
  await show(part("cleanup"));
}

function isBroken(found: readonly Verdict[]): boolean {
  return found.some(({ status }) => status === "problem");
}

/** A run that could not be started has one finding, which leaves the rest untried. */
function inOrder(subjects: readonly string[], found: readonly Examined[]): Examined[] {
  return subjects.map(
    (subject) =>
      found.find((one) => one.subject === subject) ?? {
        subject,
        ...untried("its run could not be started or followed"),
      },
  );
}

function failureOf(error: unknown): Verdict {
  const status = error instanceof ServiceError ? error.status : error instanceof TimeIsUp ? 0 : 500;
  const remedy = [401, 403].includes(status)
    ? "Set SIXPHASE_KEY to the service's own key: SIXPHASE_SERVICE_KEY if it has one, or else a host key."
    : SERVICE_REMEDY;
  return { ...problem(messageOf(error), remedy), may_pass: STARTING.includes(status) };
}
