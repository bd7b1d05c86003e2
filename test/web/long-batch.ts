// The record of a night's work on 200 features, made without running any.

import { batchSchema } from "../../src/jobs/features/record.js";
import { NO_FINDINGS } from "../../src/runs/proof.js";

export const BATCH_ID = "features-zd1nrh6tk6vd7d";

const AREAS = {
  accounts: ["address book", "profile", "saved cards", "sign-in history"],
  catalogue: ["product list", "reviews", "size guide", "wish list"],
  checkout: ["basket", "delivery options", "discount codes", "order summary"],
  infrastructure: ["audit log", "job queue", "rate limits", "webhooks"],
  reports: ["daily sales", "refunds", "stock levels", "tax returns"],
};
const WISHES = [
  (thing) => `Show the ${thing}`,
  (thing) => `Export the ${thing} as CSV, with a header row and dates in ISO 8601`,
  (thing) => `Search the ${thing} by any word, ignoring case and accents`,
  (thing) => `Page through the ${thing}, 25 at a time`,
  (thing) =>
    `When two people edit the ${thing} at once, the second is shown what the first changed and can choose which version to keep, without losing anything that they have typed`,
  (thing) => `Translate the ${thing} into French and German`,
  (thing) => `Only an administrator can delete from the ${thing}, and each deletion is logged`,
  (thing) => `The ${thing} works by keyboard alone`,
  (thing) => `Send a weekly email that sums up changes to the ${thing}, with a link to unsubscribe`,
  (thing) => `Cache the ${thing} for five minutes`,
];

export const LAST_LINE = "AssertionError: expected 'Café' to be among the results";
const OUTPUT = [
  ...Array.from({ length: 90 }, (_, n) => `[db] applied migration 2026_${n}_create_table in ${n % 7} ms`),
  "",
  "FAIL e2e/search.test.ts > ignores accents",
  LAST_LINE,
];
const REJECTION =
  "The critic rejected the change.\n- `deleteEntry` checks the role only in the **browser**.\n- No test covers a request from a customer.";

function attempt(name, index, outcome, grade = "proven") {
  const run = (stage) => `zd1${stage}${name}${index}`.padEnd(14, "0");
  const cost = 0.11 + ((name * 7 + index * 13) % 40) / 100;
  const failure = {
    rejected: { reason: REJECTION },
    gate_failed: {
      reason: `The end-to-end gate failed.\n${OUTPUT.join("\n")}`,
      cause: OUTPUT.slice(-12).join("\n"),
    },
  }[outcome];
  const stages =
    outcome === null ? ["coder"] : outcome === "rejected" ? ["coder", "critic"] : ["coder", "critic", "gate"];
  const findings = {
    proven: { added: ["lists what there is", "says so when there is nothing"] },
    weakened: { weakened: ["basket > rounds the total to cents"] },
  }[grade];
  return {
    run_id: run("co"),
    thinking_level: ["low", "med", "high"][index],
    outcome,
    paused: false,
    reason: null,
    cause: null,
    ...failure,
    proof: outcome && { ...NO_FINDINGS, failures: [], grade, ...findings },
    stage: stages.at(-1),
    runs: Object.fromEntries(stages.map((stage) => [stage, run(stage.slice(0, 2))])),
    cost_usd: cost,
    batch_cost_usd: cost,
  };
}

function standing(n) {
  const as = (status, outcomes = [], grade = undefined) => {
    const attempts = outcomes.map((outcome, index) => attempt(n, index, outcome, grade));
    const last = status === "failed" ? attempts.at(-1) : undefined;
    return {
      status,
      passes: status === "passing",
      attempts,
      reason: last?.reason ?? null,
      cause: last?.cause ?? last?.reason ?? null,
    };
  };
  if (n > 170) return as("pending");
  if (n % 20 === 3)
    return as(
      "failed",
      n % 40 === 3 ? ["rejected", "gate_failed", "gate_failed"] : ["gate_failed", "rejected", "rejected"],
    );
  if (n % 40 === 4)
    return {
      ...as("skipped"),
      reason: `It depends on ${idOf(n - 1)}, which does not pass.`,
      depends_on: [idOf(n - 1)],
    };
  if (n % 80 === 9) return as("passing", ["accepted"], "weakened");
  return as(
    "passing",
    n % 6 === 0 ? ["rejected", "accepted"] : ["accepted"],
    n % 7 === 0 ? "unproven" : "proven",
  );
}

const idOf = (n) =>
  n % 25 === 12 ? `migrate-legacy-customer-records-${n}` : `F${String(n).padStart(3, "0")}`;

function feature(n) {
  const [category, things] = Object.entries(AREAS)[Math.floor((n - 1) / 40)];
  const thing = things[Math.floor((n - 1) / 10) % 4];
  return {
    id: idOf(n),
    description: WISHES[(n - 1) % 10](thing),
    category,
    details: [
      "Sign in as a customer who has placed three orders.",
      `Open the ${thing} from the menu.`,
      `Check that it matches fixture ${n}.`,
    ],
    depends_on: [],
    questions: [],
    assumptions: n === 2 ? ["Amounts are exported in cents, as the database holds them."] : [],
    ...standing(n),
  };
}

/** One that is still running has a feature at work, and one that waits for an answer. */
export function longBatch({ isRunning = false } = {}) {
  const features = Array.from({ length: 200 }, (_, index) => feature(index + 1));
  const question = {
    id: "q1",
    tool: "ask_user",
    input: { question: "Should refunds count against the day of the sale?" },
    reason: "",
    deadline: "2027-01-02T02:00:00.000Z",
  };
  if (isRunning)
    for (const [n, pending_approvals] of [
      [171, [question]],
      [172, []],
    ]) {
      const attempts = [attempt(n, 0, null)];
      const current_run = {
        id: attempts[0].run_id,
        iterations: 4,
        phase: null,
        pending_approvals,
        delay: null,
      };
      Object.assign(features[n - 1], { status: "working", attempts, current_run });
    }
  const request = { repo: "/srv/shop", ref: "main", max_cost_usd: 120 };
  const step = (action) => ({ purpose: action.kind, command: "git merge sixphase/features", action });
  return batchSchema.parse({
    id: BATCH_ID,
    status: isRunning ? "running" : "cancelled",
    requested_by: "ada",
    cancelled_by: isRunning ? null : "grace",
    repo: request.repo,
    branch: "sixphase/features",
    pull_request: null,
    accepted: features.filter(({ passes }) => passes).map(({ id }) => id),
    checks: ["npm run lint", "npm test"],
    e2e: "npm run e2e",
    sweep: null,
    audit: [],
    delay: null,
    next: (isRunning
      ? [{ kind: "answer", run_id: features[170].current_run.id }]
      : [
          { kind: "carry_on", request },
          { kind: "retry", request: { ...request, retry: true } },
          { kind: "merge", into: "main" },
        ]
    ).map(step),
    report: null,
    cost_usd: features.flatMap(({ attempts }) => attempts).reduce((sum, { cost_usd }) => sum + cost_usd, 0),
    max_cost_usd: request.max_cost_usd,
    error: null,
    notices: [],
    created_at: "2027-01-01T21:00:00.000Z",
    finished_at: isRunning ? null : "2027-01-02T06:10:00.000Z",
    preparation: [],
    features,
  });
}

/** Opens the page with this record in place of the service's. `polled()` waits until it has been read twice more. */
export async function openBatch(open, service, batch, query = "", options = {}) {
  const page = await open(service, "#/evaluations", options);
  const path = `**/api/features/${batch.id}`;
  await page.route(path, (route) => route.fulfill({ json: batch }));
  await page.goto(`${service.url}/#/features/${batch.id}${query}`);
  return { page, polled: () => page.waitForResponse(path).then(() => page.waitForResponse(path)) };
}
