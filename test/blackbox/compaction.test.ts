import { describe, expect, test } from "vitest";
import { call, calls, held, say, use } from "../stand-in/replies.js";
import { useService } from "../support/service.js";

const BUDGET = 12_000;
const service = useService({ "workflows.yaml": `workflows:\n  tight: { context_budget: ${BUDGET} }` });

const page = (name, lines) =>
  Array.from({ length: lines }, (_, index) => `${name} line ${index + 1} of some text`).join("\n");
const files = Object.fromEntries(
  Array.from({ length: 12 }, (_, index) => [`f${index}.txt`, page(`file${index}`, 130)]),
);
const loopRequests = (run) =>
  run.script.requests.filter(({ phase }) => phase === "thinking" || phase === "action");

describe.concurrent("compaction", () => {
  test("drops stale tool output first, with no model call, and keeps the latest", async () => {
    const action = Object.keys(files).map((path) => use("read_file", { path }));
    const run = await service.run(
      { action: action.slice(0, 8), window: BUDGET },
      { workflow: "tight", files },
    );

    const [first] = run.all("compaction");
    expect(first.strategy).toBe("trim");
    expect(first.tokens_before).toBeGreaterThan(BUDGET * 0.7);
    const after = run.script.of("action")[first.iteration - 1].text;
    expect(after).not.toContain("file0 line");
    expect(after).toContain(`file${first.iteration - 2} line 130`);
    expect(Math.max(...loopRequests(run).map(({ tokens }) => tokens))).toBeLessThan(BUDGET * 0.75);
    expect(run.record.status).toBe("completed");
  });

  test("summarises when that is not enough, and the task and the user's messages survive", async () => {
    const write = (index) =>
      use("write_file", { path: `new${index}.txt`, content: page(`new${index}`, 200) });
    const first = held(write(0));
    const action = [first, ...[1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map(write)];
    const run = await service.start(
      { action, compaction: say("SUMMARY OF THE PAST"), window: BUDGET },
      { workflow: "tight", files },
    );
    await first.requested;
    await run.post("messages", { text: "Keep the lines short" });
    first.release();
    await run.finished();

    expect(run.all("compaction").filter(({ strategy }) => strategy === "summary").length).toBeGreaterThan(1);
    const last = run.script.of("action").at(-1);
    expect(last.text).toMatch(/Fix the failing test.*Keep the lines short.*SUMMARY OF THE PAST/s);
    expect(last.text.match(/SUMMARY OF THE PAST/g)).toHaveLength(1);
    expect(last.raw).toContain("new10 line 200");
    expect(last.raw).not.toContain("new0 line");
    expect(run.script.of("compaction")[1].text).toContain("SUMMARY OF THE PAST");
    expect(run.record.changed_files).toHaveLength(11);
  });

  test("counts a large batch that arrived since the last model call", { tags: "slow" }, async () => {
    const read = (...indexes) =>
      calls(...indexes.map((index) => call("read_file", { path: `f${index}.txt` })));
    const run = await service.run(
      { action: [read(0), read(1), read(2), read(3, 4, 5)] },
      { workflow: "tight", files },
    );
    expect(run.script.of("action")[3].tokens).toBeLessThan(BUDGET * 0.7);
    expect(run.all("compaction")[0].iteration).toBe(5);
  });

  test("does not happen below the line", async () => {
    const run = await service.run(
      { action: [use("read_file", { path: "f0.txt" })] },
      { workflow: "tight", files },
    );
    expect(run.all("compaction")).toEqual([]);
  });
});

describe.concurrent("a huge tool result", () => {
  const followHint = ({ results }) =>
    use("read_file", JSON.parse(results.at(-1).content.match(/read_file\((\{.*\})\)/)[1]));

  test("is cut to a head and a tail, and the hint reads on from the cut", async () => {
    const big = { "big.txt": page("big", 20_000) };
    const run = await service.run(
      { action: [use("read_file", { path: "big.txt" }), followHint] },
      { files: big },
    );
    const [cut, rest] = run.outputs;
    expect(cut.length).toBeLessThanOrEqual(30_000);
    expect(cut).toMatch(/^1\tbig line 1 .*left out.*big line 20000 of some text$/s);
    const lastShown = Number(cut.match(/big line (\d+) of some text\n\[…/)[1]);
    expect(rest.startsWith(`${lastShown + 1}\tbig line ${lastShown + 1} `)).toBe(true);
  });

  test("from a command can be read on too, even if it is one line", { tags: "slow" }, async () => {
    const checks = ["seq 1 40000 | tr '\\n' ' '"];
    const run = await service.run({ action: [use("run_test_suite"), followHint] }, { checks });
    const [cut, rest] = run.outputs;
    expect(cut).not.toContain(" 5000 5001 ");
    expect(rest).toContain(" 5000 5001 ");
  });
});
