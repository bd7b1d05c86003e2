import { expect } from "vitest";
import { CLI, launch } from "../../support/process.js";
import { atMost, median, repeat, row, sized, spread, timed } from "../row.js";
import { startSixphase } from "../sixphase.js";
import { repoOf, startModel } from "../task.js";

const RUNS = sized(20, 2);
const COMMANDS = [
  { name: '`node -e ""`', args: ["-e", ""], prints: /^$/ },
  { name: "`sixphase --help`", args: [CLI, "--help"], prints: /^Usage: sixphase/, limit: 3 },
  { name: "`sixphase list`", args: [CLI, "list"], prints: new RegExp(`(\\n\\w{14} .*){${RUNS}}`), limit: 6 },
];

row("start-up", "Start-up", async () => {
  const model = await startModel();
  const sixphase = await startSixphase(model);
  const repo = repoOf(1);
  await repeat(RUNS, async () => sixphase.perform(await model.script([]), repo));
  await sixphase.stop();

  // By turns, so that a slow spell of the machine falls on all three.
  const round = () =>
    repeat(COMMANDS.length, (index) =>
      timed(async () => {
        const { args, prints } = COMMANDS[index];
        const { code, stdout, stderr } = await launch(process.execPath, args, { env: sixphase.env }).ended;
        expect(code, stderr).toBe(0);
        expect(stdout).toMatch(prints);
      }),
    );
  await round();
  const rounds = await repeat(sized(40, 2), round);

  const times = COMMANDS.map((_, index) => rounds.map((each) => each[index]));
  return {
    verdicts: COMMANDS.flatMap(({ name, limit }, index) =>
      limit ? atMost(limit, `${name}, against a bare \`node\``, median(times[index]), median(times[0])) : [],
    ),
    details: [
      ["Command", "From start to exit, ms"],
      ...COMMANDS.map(({ name }, index) => [name, spread(times[index])]),
    ],
    samples: Object.fromEntries(COMMANDS.map(({ name }, index) => [name, times[index]])),
  };
});
