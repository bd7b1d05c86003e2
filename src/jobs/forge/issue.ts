// An issue or a work item: a label or a command starts a run.

import { findWorkflow } from "../../config/load.js";
import { loadCues } from "../../config/prompts.js";
import { UserError } from "../../errors.js";
import { inspectImage } from "../../models/image.js";
import { admitRun } from "../../runs/admission.js";
import { MOST_ATTACHED_BYTES, MOST_ATTACHMENTS } from "../../runs/upload-limits.js";
import { acceptAttachments, type Upload } from "../../runs/uploads.js";
import { clip } from "../../text.js";
import { unlessRefused } from "../../workspace/forges/forge.js";
import { asText } from "../../workspace/forges/markdown.js";
import type { Issue } from "../../workspace/forges/topics.js";
import { pinTask } from "../tasks/task.js";
import { nameOf, type Order, Reading, wordsOf } from "./orders.js";
import { runsUnderWay, startFor } from "./start.js";
import { settle, steer } from "./steer.js";
import type { Watch } from "./watch.js";

const LONGEST_ISSUE = 40_000;

/** A comment whose webhook was lost is found while the run is still there to read it. */
const LOOK_AGAIN_MS = 600_000;

/** Resolves to how soon it must be looked at again, if a run is under way. */
export async function lookAtIssue(watch: Watch): Promise<number> {
  await takeOrders(watch);
  return LOOK_AGAIN_MS;
}

async function takeOrders(watch: Watch): Promise<void> {
  const { forge, topic, state } = watch;
  const [run] = await runsUnderWay(watch);
  const reading = await Reading.of(watch);
  const orders = await steer(watch, await reading.orders(), run);
  const commands = orders.filter(({ kind }) => kind === "comment");
  if (run)
    return settle(
      watch,
      orders.filter(({ kind }) => kind === "label"),
    );
  const [first] = orders;
  if (!first) return;

  const issue = await forge.issue(topic.number);
  if (!issue.isOpen) {
    await settle(watch, commands, "This is closed, so nothing was started. Reopen it, and ask again.");
    return settle(
      watch,
      orders.filter(({ kind }) => kind === "label"),
    );
  }
  for (const branch of state.branches) {
    const open = await forge.findOpen(branch);
    if (open)
      return settle(watch, orders, `This has an open pull request. Ask for changes there: ${open.url}`);
  }
  const refusal = await startFor(watch, { remarks: orders.map(({ id }) => id) }, (id) =>
    createRun(watch, id, issue, reading, first, orders),
  );
  if (refusal) await settle(watch, orders, `No run could be started.${asText(refusal)}`);
}

/** The issue's text is the task only if all who wrote it could have written the code. Otherwise it is attached, as data. */
async function createRun(
  watch: Watch,
  id: string,
  issue: Issue,
  reading: Reading,
  asker: Order,
  orders: readonly Order[],
): Promise<void> {
  const { listing, config, topic, watcher, services } = watch;
  const workflow = findWorkflow(config, listing.workflow);
  const mayWrite = await Promise.all(issue.authors.map((author) => reading.mayWrite(author)));
  const isTrusted = mayWrite.length > 0 && mayWrite.every(Boolean);
  const report = clip(`${issue.title}\n\n${issue.text}`, LONGEST_ISSUE);
  const comments = orders.flatMap((order) => (order.kind === "comment" ? order : []));
  const task = [
    isTrusted ? report : `Resolve issue #${topic.number}\n\n${loadCues(config).issue_by_other}`,
    ...comments.map((comment) => clip(wordsOf(comment), LONGEST_ISSUE)),
    `Fixes #${topic.number}`,
  ];

  const discussion = reading.discussion(orders);
  const texts = Object.entries({ "issue.md": isTrusted ? "" : report, "comments.md": discussion });
  const attachments = texts.flatMap(([name, text]) =>
    text ? { name, data: Buffer.from(text.replaceAll("\0", "")).toString("base64") } : [],
  );
  const urls = [...new Set([issue, ...comments].flatMap(({ images }) => images))];
  const images = await imagesBeside(watch, attachments, urls, workflow.context_budget);

  const request = {
    task: task.filter(Boolean).join("\n\n"),
    repo: listing.repo,
    ref: listing.ref,
    workflow: workflow.name,
    require: listing.require,
    max_cost_usd: Math.min(workflow.max_cost_usd, listing.max_cost_usd),
    attachments: [...attachments, ...images],
    requested_by: nameOf(watch, asker.by),
    issue: { number: topic.number, watcher },
  };
  const spec = await pinTask(request, services, id);
  if (images.length < urls.length)
    spec.notices.push(`Only ${images.length} of the ${urls.length} images could be shown to the agent.`);
  await admitRun(services.store, spec);
}

/** One that cannot be had, or that does not fit, must not keep the run from starting. */
async function imagesBeside(
  { forge, services }: Watch,
  texts: readonly Upload[],
  urls: readonly string[],
  contextBudget: number,
): Promise<Upload[]> {
  const images: Upload[] = [];
  for (const url of urls.slice(0, MOST_ATTACHMENTS - texts.length)) {
    const bytes = await unlessRefused(forge.image(url, MOST_ATTACHED_BYTES));
    if (!bytes || !inspectImage(bytes)) continue;
    const image = { name: `image ${images.length + 1}`, data: bytes.toString("base64") };
    try {
      acceptAttachments([...texts, ...images, image], contextBudget, services.secrets);
      images.push(image);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  return images;
}
