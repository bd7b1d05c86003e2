import { Command, InvalidArgumentError, Option } from "commander";
import { RIGHTS } from "../api/caller.js";
import {
  LONGEST_CHECK_SECONDS,
  REQUIREMENTS,
  suggest,
  THINKING_LEVELS,
  TRAJECTORY_FORMATS,
  VARIANTS,
} from "../config/choices.js";
import type { Variant } from "../config/variants.js";
import { STOP_REASONS } from "../loop/protocol.js";
import { packageVersion } from "../package.js";

const ID = "zz4h0k2mq7c1xa";

/** Parses the arguments, runs the command and resolves to its exit code. */
export async function runCommandLine(argv: readonly string[]): Promise<number> {
  let exitCode = 0;
  const program = new Command("sixphase")
    .description("Give a task and a git repository to a Claude agent, and get back a verified branch.")
    .version(packageVersion)
    .exitOverride();

  // Only the command that is run gets loaded.
  const command = <Args extends unknown[]>(
    usage: string,
    description: string,
    example: string,
    load: () => Promise<(...args: Args) => Promise<number>>,
    parent: Command = program,
  ): Command =>
    parent
      .command(usage)
      .description(description)
      .addHelpText("after", `\nExample:\n  sixphase ${example}`)
      .action(async (...args) => {
        const action = await load();
        exitCode = await action(...(args as Args));
      });
  const json = ["--json", "print the result as JSON"] as const;
  const thinking = (description: string): Option =>
    new Option("--thinking <level>", description).choices(THINKING_LEVELS);
  const knownFailures = ["--known-failures", "tests that already fail do not fail a proven change"] as const;
  const unattended = ["--unattended", "wait for nobody: the agent takes the safest reading"] as const;
  const push = ["--push", "also push the branch to the clone's origin"] as const;
  const pullRequest = ["--pull-request", "push it there, and open a pull request"] as const;
  const requirement = (description: string): Option =>
    new Option("--require <grade>", description).choices(REQUIREMENTS);

  command(
    "run <task>",
    "do a task, and in a repository leave the result on a branch; - reads the task from stdin",
    'run "fix the failing test" --max-cost 1',
    async () => (await import("./commands/run.js")).run,
  )
    .option("--repo <path|url>", "the git repository", ".")
    .addOption(noRepo())
    .option("--ref <ref>", "the branch, tag or commit to start from (default: HEAD)")
    .option("--workflow <name>", "a workflow from workflows.yaml (default: coder)")
    .addOption(thinking("override the workflow's level"))
    .addOption(new Option("--variant <name>", "run as a variant, in place of --thinking").choices(VARIANTS))
    .option("--check <command>", "a check to run in place of the repository's; repeatable", collect)
    .option("--attach <file>", "an image or text file to show with the task; repeatable", collect)
    .option("--from <id>", "give it a completed run's output or answer, and summary; repeatable", collect)
    .option("--max-cost <usd>", "override the workflow's dollar cap", dollarAmount)
    .option(...unattended)
    .option(...push)
    .option(...pullRequest)
    .option(...knownFailures)
    .addOption(requirement("exit with 1 for a result below this"))
    .option(...json);
  command(
    "verify [ref]",
    "grade any branch by its tests, with and without its change; needs no model or key",
    "verify my-branch --require proven",
    async () => (await import("./commands/verify.js")).verify,
  )
    .option("--repo <path|url>", "the git repository", ".")
    .option("--base <ref>", "compare with the point where the branch left this (default: the default branch)")
    .option("--check <command>", "a check to run in place of the repository's; repeatable", collect)
    .option(...knownFailures)
    .addOption(requirement("exit with 1 for a result below this").default("verified"))
    .option(...json);
  command(
    "features",
    "build a spec or feature_list.json, feature by feature, onto the branch sixphase/features",
    "features --spec SPEC.md --max-cost 20",
    async () => (await import("./commands/features.js")).features,
  )
    .option("--repo <path|url>", "the git repository", ".")
    .option("--ref <ref>", "the branch that the work is for (default: HEAD)")
    .option("--spec <file>", "plan the list from this, lay the foundation, and audit the result against it")
    .option("--workflow <name>", "the workflow that builds each feature (default: features.workflow)")
    .option(...unattended)
    .option(...push)
    .option(...pullRequest)
    .option("--only <id>", "work on this feature and no other; repeatable", collect)
    .option("--max-cost <usd>", "override the batch's dollar cap", dollarAmount)
    .option("--retry", "give each feature that is out of attempts one more")
    .option(...knownFailures)
    .addOption(requirement("the least that the gate accepts"))
    .option("--list", "only show the features; needs no model")
    .option(...json);
  command(
    "revise <id> <text>",
    "add to the branch of a run or a batch, or take the next turn of a run that can have none; - reads stdin",
    `revise ${ID} "use the existing parser"`,
    async () => (await import("./commands/revise.js")).revise,
  )
    .option("--update", "merge the base branch in (default: only if the two conflict)")
    .option("--no-update", "do not merge it in, even then")
    .addOption(thinking("change the level"))
    .option("--max-cost <usd>", "override the workflow's dollar cap", dollarAmount)
    .option(...knownFailures)
    .option(...json);
  command(
    "fork <id> [message]",
    "start a new run from a run's end, or from one of its iterations",
    `fork ${ID} "now add a test for it"`,
    async () => (await import("./commands/fork.js")).fork,
  )
    .option(
      "--iteration <number>",
      "carry on from the end of this iteration; 0 is the start (default: the last)",
      wholeNumber(0, 1_000_000),
    )
    .option("--message <text>", "what to tell the agent, if not given as an argument")
    .addOption(thinking("change the level"))
    .option("--max-cost <usd>", "override the workflow's dollar cap", dollarAmount)
    .option(...json);

  command(
    "resume [id]",
    "carry on with an interrupted run, or with all of them",
    `resume ${ID}`,
    async () => (await import("./commands/resume.js")).resume,
  ).option(...json);
  command(
    "list",
    "list runs, newest first",
    "list --limit 5",
    async () => (await import("./commands/list.js")).list,
  )
    .option("--limit <count>", "how many to show", wholeNumber(1, 200), 20)
    .option("--by <name>", "only those that this person or key asked for")
    .option(...json);
  command(
    "show <id>",
    "print a run's record",
    `show ${ID} --json`,
    async () => (await import("./commands/inspect.js")).show,
  ).option(...json);
  command(
    "watch <id>",
    "follow a run from its first event to its end",
    `watch ${ID}`,
    async () => (await import("./commands/inspect.js")).watch,
  ).option(...json);
  command(
    "diff <id>",
    "print a run's change as a patch",
    `diff ${ID} | git apply`,
    async () => (await import("./commands/inspect.js")).diff,
  );
  command(
    "files <id> [path]",
    "list the files that a run has written, print one, or save them",
    `files ${ID} --out results`,
    async () => (await import("./commands/files.js")).files,
  )
    .option("--out <folder>", "save them there, or only the one named; replaces nothing")
    .option(...json);
  command(
    "send <id> <text>",
    "send a message to a running agent",
    `send ${ID} "keep the public API"`,
    async () => (await import("./commands/steer.js")).send,
  );
  command(
    "approve <id> [approval]",
    "let the call that a run is waiting on go ahead",
    `approve ${ID}`,
    async () => (await import("./commands/steer.js")).answering("approve"),
  ).option("--reason <text>", "a note for the record, or the answer to a question");
  command(
    "deny <id> [approval]",
    "refuse the call that a run is waiting on",
    `deny ${ID} --reason "use npm ci"`,
    async () => (await import("./commands/steer.js")).answering("deny"),
  ).option("--reason <text>", "what to tell the agent");
  command(
    "cancel <id>",
    "stop a run, and keep its work so far",
    `cancel ${ID}`,
    async () => (await import("./commands/steer.js")).cancel,
  );
  command(
    "serve",
    "serve the HTTP API on loopback, and carry on unfinished runs",
    "serve --port 7071",
    async () => (await import("./commands/serve.js")).serve,
  ).option("--port <port>", "the port, or 0 for any free one", wholeNumber(0, 65_535), 7071);
  const keys = program
    .command("keys")
    .description("make, list and revoke named keys")
    .addHelpText("after", "\nExample:\n  sixphase keys add ann --can run");
  const keyCommands = (): Promise<typeof import("./commands/keys.js")> => import("./commands/keys.js");
  command(
    "add <name>",
    "make a key, and print it once",
    "keys add ann --can run,approve",
    async () => (await keyCommands()).add,
    keys,
  )
    .option("--can <rights>", `any of ${RIGHTS.join(", ")}`, rights, ["view"])
    .option(...json);
  command("list", "list the keys", "keys list", async () => (await keyCommands()).list, keys).option(...json);
  command(
    "revoke <name>",
    "stop a key from working, at once",
    "keys revoke ann",
    async () => (await keyCommands()).revoke,
    keys,
  );
  command(
    "eval [suite]",
    'compare variants on a YAML suite, "starter" or SWE-bench JSONL; with an id, carry on; alone, list',
    "eval starter --variant single-shot,low,high --max-cost 20",
    async () => (await import("./commands/eval.js")).evaluate,
  )
    .option(
      "--variant <names>",
      "what to compare; repeatable (default: single-shot and the workflow's own)",
      variants,
    )
    .option("--repeats <count>", "runs of each task under each variant (default: 1)", wholeNumber(1, 100))
    .option("--max-cost <usd>", "the cap on the whole evaluation (default: 10)", dollarAmount)
    .option("--workflow <name>", "a workflow from workflows.yaml (default: coder)")
    .option("--only <id>", "run this task and no other; repeatable", collect)
    .option("--parallel <count>", "trials at once (default: 2)", wholeNumber(1, 32))
    .option("--fresh", "start again, even if the same evaluation is unfinished")
    .option("--predictions <folder>", "write each variant's changes there, as SWE-bench predictions")
    .option("--repos <url|folder>", "SWE-bench: where owner/name is found (default: https://github.com)")
    .option("--setup <command>", "SWE-bench: installs what the tests need")
    .option(
      "--test-command <command>",
      "SWE-bench: runs the tests named as its arguments (default: leave ungraded)",
    )
    .option(...json);

  command(
    "report",
    "sort failed runs by cause, compare shadows, and advise on levels",
    "report --since 2026-01-01",
    async () => (await import("./commands/report.js")).report,
  )
    .option("--workflow <name>", "only this workflow")
    .option("--since <date>", "only runs started from then on, in UTC", date)
    .option("--max-cost <usd>", "the most to spend on labelling failed runs", dollarAmount, 1)
    .option("--no-label", "call no model")
    .option(...json);

  command(
    "label <id> <class>",
    "correct the class of a failed run",
    `label ${ID} search_error`,
    async () => (await import("./commands/report.js")).correct,
  ).option("--reason <text>", "why, for the report");

  command(
    "export",
    "write finished runs to stdout as JSON lines, newest first",
    "export --outcome completed > runs.jsonl",
    async () => (await import("./commands/export.js")).exportRuns,
  )
    .addOption(
      new Option("--format <name>", "chat messages with tool calls, or Thought / Action / Observation text")
        .choices(TRAJECTORY_FORMATS)
        .default("chat"),
    )
    .option("--workflow <name>", "only this workflow")
    .addOption(
      new Option("--outcome <name>", "only this status or stop reason").choices([
        "completed",
        "failed",
        ...STOP_REASONS,
      ]),
    )
    .option("--since <date>", "only runs started from then on, in UTC", date)
    .option("--until <date>", "only runs started before then", date)
    .option("--bare", "leave out metadata, for tools that refuse unknown keys");

  command(
    "prune",
    "remove old finished runs, and empty the caches of environments and baselines",
    "prune --older-than 30",
    async () => (await import("./commands/prune.js")).prune,
  )
    .option("--older-than <days>", "the age to remove from (default: retention_days)", wholeNumber(0, 36_500))
    .option("--branches", "also remove Sixphase's own merged and superseded branches")
    .option("--repo <path|url>", "whose branches (default: every repository that a run names)")
    .option("--dry-run", "only say what would be removed")
    .option(...json);
  command(
    "mend",
    "rebuild damaged ledgers of spending from the logs of the runs",
    "mend",
    async () => (await import("./commands/mend.js")).mend,
  )
    .option("--dry-run", "only say which are damaged")
    .option(...json);
  command(
    "init",
    "write a commented sixphase.yaml from what the repository has",
    "init",
    async () => (await import("./commands/init.js")).init,
  )
    .option("--repo <path>", "the git repository", ".")
    .option("--force", "replace the file if there is one");

  command(
    "doctor",
    "check git, the sandbox, the config, the key and the models; free without --call",
    "doctor",
    async () => (await import("./commands/doctor.js")).doctor,
  )
    .option("--repo <path>", "the git repository", ".")
    .option("--checks", "also run the repository's setup and checks, as a run would")
    .option("--call", "also make one tiny real call to the model, for under a cent")
    .addOption(
      new Option(
        "--deployment",
        "instead, take scripted runs through the service at SIXPHASE_URL, at no model cost",
      ).conflicts(["repo", "checks", "call"]),
    )
    .option(
      "--timeout <seconds>",
      "with --deployment: the limit for each part (default: 90)",
      wholeNumber(1, LONGEST_CHECK_SECONDS),
    )
    .option(
      "--wait <seconds>",
      "with --deployment: how long to allow for new roles and a cold start (default: 0)",
      wholeNumber(0, 3600),
    )
    .option(...json);

  command(
    "demo",
    "fix a bug in a sample repository; needs no key",
    "demo",
    async () => (await import("./commands/demo.js")).demo,
  ).option(...json);

  await program.parseAsync(argv);
  return exitCode;
}

function noRepo(): Option {
  const option = new Option("--no-repo", 'use no repository; "sixphase files" gets what the run writes');
  // Commander would make it a value of --repo, and let whichever came last win.
  option.negate = false;
  return option.conflicts(["repo", "ref", "push", "pullRequest"]);
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function variants(text: string, earlier: Variant[] = []): Variant[] {
  return [...earlier, ...someOf(VARIANTS, text)];
}

function rights(text: string, earlier: string[]): string[] {
  return [...earlier, ...someOf(RIGHTS, text)];
}

function someOf<Name extends string>(choices: readonly Name[], text: string): Name[] {
  return text.split(",").map((name) => {
    const found = choices.find((known) => known === name.trim());
    if (!found) throw new InvalidArgumentError(suggest(name, choices));
    return found;
  });
}

function dollarAmount(text: string): number {
  const amount = Number(text.replace(/^\$/, ""));
  if (amount > 0 && Number.isFinite(amount)) return amount;
  throw new InvalidArgumentError("Give an amount above 0, such as 2.50.");
}

function date(text: string): number {
  const time = /^\d{4}-\d\d-\d\d(T.+)?$/.test(text)
    ? Date.parse(/T[^Z+-]+$/.test(text) ? `${text}Z` : text)
    : Number.NaN;
  if (Number.isFinite(time)) return time;
  throw new InvalidArgumentError("Give a date such as 2026-01-31, or a time such as 2026-01-31T09:00.");
}

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}
