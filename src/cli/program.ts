import { Command, Option } from "commander";
import { RIGHTS } from "../api/caller.js";
import {
  LONGEST_CHECK_SECONDS,
  REQUIREMENTS,
  THINKING_LEVELS,
  TRAJECTORY_FORMATS,
  VARIANTS,
} from "../config/choices.js";
import { STOP_REASONS } from "../loop/protocol.js";
import { packageVersion } from "../package.js";
import { collect, date, dollarAmount, rights, variants, wholeNumber } from "./option-values.js";

const ID = "zz4h0k2mq7c1xa";

export const EXIT_CODES = {
  0: "The command did what was asked.",
  1: "The work failed, was cancelled or is below the required grade.",
  2: "The usage, the config or the input is wrong.",
  130: "The command was interrupted.",
};

/** A line for the list of commands, and what the command's own help says besides. */
interface Help {
  summary: string;
  details?: string;
  example: string;
}

/** Parses the arguments, runs the command and resolves to its exit code. */
export async function runCommandLine(argv: readonly string[]): Promise<number> {
  let exitCode = 0;
  await buildProgram((code) => {
    exitCode = code;
  }).parseAsync(argv);
  return exitCode;
}

export function buildProgram(onEnd: (exitCode: number) => void): Command {
  const codes = Object.entries(EXIT_CODES).map(([code, meaning]) => `  ${code.padEnd(4)} ${meaning}`);
  const program = new Command("sixphase")
    .description("Give a task and a git repository to a Claude agent, and get back a verified branch.")
    .version(packageVersion)
    .addHelpText("after", ["\nExit codes:", ...codes].join("\n"))
    .exitOverride();

  // Only the command that is run gets loaded.
  const command = <Args extends unknown[]>(
    name: string,
    { summary, details, example }: Help,
    load: () => Promise<(...args: Args) => Promise<number>>,
    parent: Command = program,
  ): Command =>
    parent
      .command(name)
      .summary(summary)
      .description([summary.replace(/^./, (first) => first.toUpperCase()), details].join(". ").trim())
      .addHelpText("after", `\nExample:\n  sixphase ${example}`)
      .action(async (...args) => {
        const action = await load();
        onEnd(await action(...(args as Args)));
      });
  const json = ["--json", "print the result as JSON"] as const;
  const thinking = (description: string): Option =>
    new Option("--thinking <level>", description).choices(THINKING_LEVELS);
  const knownFailures = [
    "--known-failures",
    "accept a proven change even if tests that already failed still do",
  ] as const;
  const unattended = [
    "--unattended",
    "wait for nobody: a call that needs approval is denied, and the agent takes the safest reading",
  ] as const;
  const push = ["--push", "also push the branch to the clone's origin"] as const;
  const pullRequest = [
    "--pull-request",
    "push the branch to the clone's origin, and open a pull request there",
  ] as const;
  const requirement = (description: string): Option =>
    new Option("--require <grade>", description).choices(REQUIREMENTS);

  command(
    "run",
    {
      summary: "do a task, and in a repository leave the result on a branch",
      details:
        "The branch is sixphase/<id>. Ctrl-C pauses a local run, which spends nothing until it is resumed. With SIXPHASE_URL set, Ctrl-C only stops watching.",
      example: 'run "fix the failing test" --max-cost 1',
    },
    async () => (await import("./commands/run.js")).run,
  )
    .argument("<task>", "what the agent is to do, or - to read it from stdin")
    .option("--repo <path|url>", "the git repository", ".")
    .addOption(noRepo())
    .option(
      "--ref <ref>",
      "the branch, tag or commit to start from; uncommitted work is not seen (default: HEAD)",
    )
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
    .addOption(requirement("exit with 1 for a result below this, and leave its pull request a draft"))
    .option(...json);
  command(
    "verify",
    {
      summary: "grade any branch by its tests, with and without its change",
      details:
        "It needs no model or key, and always works on this machine, in the sandbox. With --json it prints {verified, proof}, where the proof is null if no check can run.",
      example: "verify my-branch --require proven",
    },
    async () => (await import("./commands/verify.js")).verify,
  )
    .argument("[ref]", "the branch, tag or commit to grade; uncommitted work is not seen (default: HEAD)")
    .option("--repo <path|url>", "the git repository", ".")
    .option("--base <ref>", "compare with the point where the branch left this (default: the default branch)")
    .option("--check <command>", "a check to run in place of the repository's; repeatable", collect)
    .option(...knownFailures)
    .addOption(requirement("exit with 1 for a result below this").default("verified"))
    .option(...json);
  command(
    "features",
    {
      summary: "build a spec or feature_list.json, feature by feature, onto the branch sixphase/features",
      details:
        "It exits with 0 if every selected feature passes. Without --spec, the repository needs checks or an e2e command.",
      example: "features --spec SPEC.md --max-cost 20",
    },
    async () => (await import("./commands/features.js")).features,
  )
    .option("--repo <path|url>", "the git repository", ".")
    .option("--ref <ref>", "the branch that the work is for (default: the one that is checked out)")
    .option(
      "--spec <file>",
      "plan the list from this UTF-8 text of up to 250,000 bytes, lay the foundation, and audit the result against it",
    )
    .option("--workflow <name>", "the workflow that builds each feature (default: features.workflow)")
    .option(...unattended)
    .option(...push)
    .option(...pullRequest)
    .option("--only <id>", "work on this feature, and not on others or its dependencies; repeatable", collect)
    .option("--max-cost <usd>", "override the batch's dollar cap", dollarAmount)
    .option("--retry", "give each feature that is out of attempts one more")
    .option(...knownFailures)
    .addOption(requirement("the least grade that the gate accepts; it cannot be laxer than features.require"))
    .option("--list", "only show the features; needs no model")
    .option(...json);
  command(
    "revise",
    {
      summary: "add to the branch of a run or a batch, or take the next turn of a run that can have none",
      details:
        "The revision is a new run, with the conversation of the latest run on the branch. It adds one commit, and never forces a push.",
      example: `revise ${ID} "use the existing parser"`,
    },
    async () => (await import("./commands/revise.js")).revise,
  )
    .argument("<id>", "the id of a run, of any of its revisions, or of a feature batch")
    .argument("<text>", "what to change, or - to read it from stdin")
    .option("--update", "merge the base branch in (default: only if the two conflict)")
    .option("--no-update", "do not merge the base branch in, even if the two conflict")
    .addOption(thinking("think at this level, in place of the earlier run's"))
    .option("--max-cost <usd>", "override the workflow's dollar cap", dollarAmount)
    .option(...knownFailures)
    .option(...json);
  command(
    "fork",
    {
      summary: "start a new run from a run's end, or from one of its iterations",
      details:
        "The fork has the conversation and the files as they were then, today's config and a fresh cap. It makes a branch of its own.",
      example: `fork ${ID} "now add a test for it"`,
    },
    async () => (await import("./commands/fork.js")).fork,
  )
    .argument("<id>", "the run's id")
    .argument("[message]", "what to tell the agent")
    .option(
      "--iteration <number>",
      "carry on from the end of this iteration; 0 is the start (default: the last)",
      wholeNumber(0, 1_000_000),
    )
    .option("--message <text>", "what to tell the agent, if not given as an argument")
    .addOption(thinking("think at this level, in place of the earlier run's"))
    .option("--max-cost <usd>", "override the workflow's dollar cap", dollarAmount)
    .option(...json);

  command(
    "resume",
    {
      summary: "carry on with an interrupted run, or with all of them",
      details:
        "A run that needs a program's tools or validator is left for that program. With --json or SIXPHASE_URL, the id is required.",
      example: `resume ${ID}`,
    },
    async () => (await import("./commands/resume.js")).resume,
  )
    .argument("[id]", "the id of a run, a feature batch or an evaluation (default: all that are unfinished)")
    .option(...json);
  command(
    "list",
    {
      summary: "list runs, newest first",
      details: "If more than one person asked for them, it adds what each has spent.",
      example: "list --limit 5",
    },
    async () => (await import("./commands/list.js")).list,
  )
    .option("--limit <count>", "how many runs to show", wholeNumber(1, 200), 20)
    .option("--by <name>", "only the runs that this person or key asked for")
    .option(...json);
  command(
    "show",
    {
      summary: "print a run's record",
      details: "For a feature batch it prints the report, and for an evaluation the results.",
      example: `show ${ID} --json`,
    },
    async () => (await import("./commands/inspect.js")).show,
  )
    .argument("<id>", "the id of a run, a feature batch or an evaluation")
    .option(...json);
  command(
    "watch",
    { summary: "follow a run from its first event to its end", example: `watch ${ID}` },
    async () => (await import("./commands/inspect.js")).watch,
  )
    .argument("<id>", "the id of a run, a feature batch or an evaluation")
    .option(...json);
  command(
    "diff",
    {
      summary: "print a run's change as a patch",
      details: 'The patch has the change so far, in the form that "git apply" takes.',
      example: `diff ${ID} | git apply`,
    },
    async () => (await import("./commands/inspect.js")).diff,
  ).argument("<id>", "the run's id");
  command(
    "files",
    {
      summary: "list the files that a run has written, print one, or save them",
      details:
        "A pipe gets a file's exact bytes, but a terminal gets no control characters and no binary file. With --json, the list is {files: [{path, size}]} and a file is {path, size, data}, in base64. With --out it saves nothing and exits with 2 if a different file or a link is in the way, or if a path has .git or a backslash in it.",
      example: `files ${ID} --out results`,
    },
    async () => (await import("./commands/files.js")).files,
  )
    .argument("<id>", "the run's id")
    .argument("[path]", "the one file to print or save")
    .option(
      "--out <folder>",
      "save the files there, with their paths but not their modes; it replaces nothing, and --json adds saved_to",
    )
    .option(...json);
  command(
    "send",
    {
      summary: "send a message to a running agent",
      details: "The agent reads it before its next step.",
      example: `send ${ID} "keep the public API"`,
    },
    async () => (await import("./commands/steer.js")).send,
  )
    .argument("<id>", "the run's id")
    .argument("<text>", "what to tell the agent");
  command(
    "approve",
    { summary: "let the call that a run is waiting on go ahead", example: `approve ${ID}` },
    async () => (await import("./commands/steer.js")).answering("approve"),
  )
    .argument("<id>", "the run's id")
    .argument("[approval]", "the approval's id (default: the first that is pending)")
    .option("--reason <text>", "a note for the record, or the answer to a question");
  command(
    "deny",
    { summary: "refuse the call that a run is waiting on", example: `deny ${ID} --reason "use npm ci"` },
    async () => (await import("./commands/steer.js")).answering("deny"),
  )
    .argument("<id>", "the run's id")
    .argument("[approval]", "the approval's id (default: the first that is pending)")
    .option("--reason <text>", "what to tell the agent");
  command(
    "cancel",
    {
      summary: "stop a run, and keep its work so far",
      details:
        "The call or command in flight is stopped, and the changes stay on the run's branch if it has one.",
      example: `cancel ${ID}`,
    },
    async () => (await import("./commands/steer.js")).cancel,
  ).argument("<id>", "the id of a run, a feature batch or an evaluation");
  command(
    "serve",
    {
      summary: "serve the HTTP API on loopback, and carry on unfinished runs",
      details:
        "It also serves the web page. Its key is SIXPHASE_KEY, or else one that it keeps in the data folder.",
      example: "serve --port 7071",
    },
    async () => (await import("./commands/serve.js")).serve,
  ).option("--port <port>", "the port, or 0 for any free one", wholeNumber(0, 65_535), 7071);
  const keys = program
    .command("keys")
    .summary("make, list and revoke named keys")
    .description(
      "Make, list and revoke named keys. These commands take the service's own key, or work on the data folder if SIXPHASE_URL is not set.",
    )
    .addHelpText("after", "\nExample:\n  sixphase keys add ann --can run");
  const keyCommands = (): Promise<typeof import("./commands/keys.js")> => import("./commands/keys.js");
  command(
    "add",
    {
      summary: "make a key, and print it once",
      details: "Only a hash of the key is stored, so a lost key has to be revoked and made again.",
      example: "keys add ann --can run,approve",
    },
    async () => (await keyCommands()).add,
    keys,
  )
    .argument(
      "<name>",
      'the name that records give its holder: up to 64 small letters, digits, ".", "_" and "-"',
    )
    .option("--can <rights>", `its rights, separated by commas: any of ${RIGHTS.join(", ")}`, rights, [
      "view",
    ])
    .option(...json);
  command(
    "list",
    { summary: "list the keys", example: "keys list" },
    async () => (await keyCommands()).list,
    keys,
  ).option(...json);
  command(
    "revoke",
    {
      summary: "stop a key from working, at once",
      details: "The runs that it started go on, and its name can be used again.",
      example: "keys revoke ann",
    },
    async () => (await keyCommands()).revoke,
    keys,
  ).argument("<name>", "the key's name");
  command(
    "eval",
    {
      summary: "compare variants on a suite of tasks, carry on with an evaluation, or list them",
      details:
        "It exits with 0 if every trial ran, whether or not it passed. The same command carries on with an evaluation that is unfinished.",
      example: "eval starter --variant single-shot,low,high --max-cost 20",
    },
    async () => (await import("./commands/eval.js")).evaluate,
  )
    .argument(
      "[suite]",
      'a YAML suite, "starter", a .jsonl file of SWE-bench instances, or the id of an evaluation; without one, they are listed',
    )
    .option(
      "--variant <names>",
      "what to compare, separated by commas; repeatable (default: the suite's, or single-shot and the workflow's own)",
      variants,
    )
    .option(
      "--repeats <count>",
      "how many trials each task gets under each variant (default: the suite's, or 1)",
      wholeNumber(1, 100),
    )
    .option(
      "--max-cost <usd>",
      "the cap on the whole evaluation, with what it has spent (default: 10)",
      dollarAmount,
    )
    .option("--workflow <name>", "a workflow from workflows.yaml (default: the suite's, or coder)")
    .option("--only <id>", "run this task and no other; repeatable", collect)
    .option("--parallel <count>", "how many trials run at once (default: 2)", wholeNumber(1, 32))
    .option("--fresh", "start again, even if the same evaluation is unfinished")
    .option(
      "--predictions <folder>",
      "write each variant's changes there as SWE-bench predictions, in VARIANT.jsonl, VARIANT.2.jsonl and so on",
    )
    .option("--repos <url|folder>", "SWE-bench: where owner/name is found (default: https://github.com)")
    .option("--setup <command>", "SWE-bench: installs what the tests need")
    .option(
      "--test-command <command>",
      "SWE-bench: runs the tests in FAIL_TO_PASS and PASS_TO_PASS, which it gets as arguments; without it, trials are ungraded",
    )
    .option(...json);

  command(
    "report",
    {
      summary: "sort failed runs by cause, compare shadows, and advise on levels",
      details: "A model labels each failed run once, under the daily cap.",
      example: "report --since 2026-01-01",
    },
    async () => (await import("./commands/report.js")).report,
  )
    .option("--workflow <name>", "only the runs of this workflow")
    .option("--since <date>", "only runs started from this date or time on, in UTC", date)
    .option("--max-cost <usd>", "the most to spend on labelling failed runs", dollarAmount, 1)
    .option("--no-label", "call no model")
    .option(...json);

  command(
    "label",
    { summary: "correct the class of a failed run", example: `label ${ID} search_error` },
    async () => (await import("./commands/report.js")).correct,
  )
    .argument("<id>", "the run's id")
    .argument(
      "<class>",
      "the cause: hallucination, reasoning_error, search_error, label_ambiguity or infrastructure",
    )
    .option("--reason <text>", "what shows it, for the report");

  command(
    "export",
    {
      summary: "write finished runs to stdout as JSON lines, newest first",
      details:
        "Each line is one whole run with its secrets redacted, and a conversation is one line. The runs of evaluations are left out.",
      example: "export --outcome completed > runs.jsonl",
    },
    async () => (await import("./commands/export.js")).exportRuns,
  )
    .addOption(
      new Option("--format <name>", "chat messages with tool calls, or Thought / Action / Observation text")
        .choices(TRAJECTORY_FORMATS)
        .default("chat"),
    )
    .option("--workflow <name>", "only the runs of this workflow")
    .addOption(
      new Option("--outcome <name>", "only the runs with this status or stop reason").choices([
        "completed",
        "failed",
        ...STOP_REASONS,
      ]),
    )
    .option("--since <date>", "only runs started from this date or time on, in UTC", date)
    .option("--until <date>", "only runs started before this date or time, in UTC", date)
    .option("--bare", "leave out metadata, for tools that refuse unknown keys");

  command(
    "prune",
    {
      summary: "remove old finished runs, and empty the caches of environments and baselines",
      details:
        "Old batches and evaluations go with their runs. It prints each branch that it removes with its commit, from which git can bring it back.",
      example: "prune --older-than 30",
    },
    async () => (await import("./commands/prune.js")).prune,
  )
    .option(
      "--older-than <days>",
      "remove what finished more than this many days ago (default: retention_days)",
      wholeNumber(0, 36_500),
    )
    .option("--branches", "also remove Sixphase's own merged and superseded branches")
    .option(
      "--repo <path|url>",
      "with --branches: the repository to look in (default: every repository that a run names)",
    )
    .option("--dry-run", "only say what would be removed")
    .option(...json);
  command(
    "mend",
    {
      summary: "rebuild damaged ledgers of spending from the logs of the runs",
      details:
        "The service can keep running. The old file is kept beside the new one, with the suffix .damaged.",
      example: "mend",
    },
    async () => (await import("./commands/mend.js")).mend,
  )
    .option("--dry-run", "only say which are damaged")
    .option(...json);
  command(
    "init",
    {
      summary: "write a commented sixphase.yaml from what the repository has",
      details: "The lint and type-check scripts that it finds are left for you to uncomment.",
      example: "init",
    },
    async () => (await import("./commands/init.js")).init,
  )
    .option("--repo <path>", "the git repository", ".")
    .option("--force", "replace the file if there is one");

  command(
    "doctor",
    {
      summary: "check git, the sandbox, the config, the key and the models; free without --call",
      details:
        "It also checks the repository and the programs that it needs, says how to mend each problem, and exits with 1 if there is one. With --json it prints a list of {subject, status, detail}, where the status is ok, warning or problem. With --deployment it needs the service's own key.",
      example: "doctor",
    },
    async () => (await import("./commands/doctor.js")).doctor,
  )
    .option("--repo <path>", "the git repository", ".")
    .option("--checks", "also run the repository's setup and checks, as a run would")
    .option(
      "--call",
      "also make one real call of at most 16 output tokens to each provider, which no cap counts",
    )
    .addOption(
      new Option(
        "--deployment",
        "instead, take scripted runs through the service at SIXPHASE_URL, at no model cost",
      ).conflicts(["repo", "checks", "call"]),
    )
    .option(
      "--timeout <seconds>",
      "with --deployment: the limit for each part; the run in the sandbox gets four times as long (default: 90)",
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
    {
      summary: "fix a bug in a sample repository; needs no key",
      details: "It works in a temporary folder.",
      example: "demo",
    },
    async () => (await import("./commands/demo.js")).demo,
  ).option(...json);

  return program;
}

function noRepo(): Option {
  const option = new Option("--no-repo", 'use no repository; "sixphase files" gets what the run writes');
  // Commander would make it a value of --repo, and let whichever came last win.
  option.negate = false;
  return option.conflicts(["repo", "ref", "push", "pullRequest"]);
}
