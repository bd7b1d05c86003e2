import { expect } from "vitest";
import { expectSameWork } from "../peers.js";
import { linesOfCode, startAgent } from "../retrieval/contenders.js";
import { atMost, figure, median, repeat, row, sized, spread } from "../row.js";
import { startModel } from "../task.js";

const FIRST_TOKEN_MS = 300;
const [WARM_UPS, RUNS, FIRST_THOUGHTS] = sized([20, 41, 15], [1, 3, 2]);

const TORCH = { sku: "EL-120", name: "Torch, 300 lumens", cents: 1490 };
const SEARCHES = ["waterproof flashlight", "flashlight", "torch"];
/** The first has a price that no row had, so it must be sent back. */
const ANSWERS = [{ products: [{ ...TORCH, cents: 990 }] }, { products: [TORCH] }];
const STEPS = SEARCHES.length + ANSWERS.length;

const peer = (file) => `test/bench/retrieval/${file}.ts`;
const GRAPH = { name: "LangGraph, `StateGraph`", source: peer("state-graph") };
const PREBUILT = { name: "LangGraph, `createAgent`", source: peer("create-agent"), thinksAloud: true };
const SIXPHASE = { name: "Sixphase", source: "examples/retrieval/agent.ts", answersInText: true };
const floorOf = (replays, name) => ({ ...replays, name, source: peer("replay"), replays });
const TWO_CALLS = floorOf(GRAPH, "Bare SDK, two calls a step");
const ONE_CALL = floorOf(PREBUILT, "Bare SDK, one call a step");
/** Each contender, with its floor. */
const FLOORS = new Map([
  [TWO_CALLS, TWO_CALLS],
  [SIXPHASE, TWO_CALLS],
  [GRAPH, TWO_CALLS],
  [ONE_CALL, ONE_CALL],
  [PREBUILT, ONE_CALL],
]);
const CONTENDERS = [...FLOORS.keys()];

const search = (words) => ({ name: "search", input: { words } });

function usesOf({ answersInText }) {
  return [
    ...SEARCHES.map(search),
    ...ANSWERS.map((input) => (answersInText ? { text: JSON.stringify(input) } : { name: "answer", input })),
  ];
}

/** From the first step's first request to the last step's, by the model's clock. */
function perIteration(calls) {
  const starts = calls.filter(({ phase }) => phase === calls[0].phase);
  expect(starts).toHaveLength(STEPS);
  return (starts.at(-1).at - starts[0].at) / (STEPS - 1);
}

async function expectStepLimit(model, agent) {
  const script = await model.script(await repeat(STEPS + 2, (index) => search(`nothing ${index}`)));
  await expect(agent.post({ task: script.marker })).rejects.toThrow(/max_iterations|five steps|call limit/);
  const { calls } = await script.seen();
  expect(calls.filter(({ phase }) => phase === "action")).toHaveLength(STEPS);
}

row("retrieval", "A retrieval agent", async () => {
  const model = await startModel();
  const agents = new Map();
  for (const contender of CONTENDERS) agents.set(contender, await startAgent(model, contender.source));

  const recorded = new Map();
  async function sample(contender, options) {
    const script = await model.script(usesOf(contender), { thinksAloud: contender.thinksAloud, ...options });
    const original = recorded.get(contender.replays);
    const requests = original?.requests.map((body) =>
      JSON.parse(body.replace(original.marker, script.marker)),
    );
    const task = `Do you sell waterproof flashlights? ${script.marker}`;
    const { products, thoughts, ...times } = await agents.get(contender).post({ task, requests });
    const seen = await script.seen();
    expect(products, contender.name).toEqual([TORCH]);
    expect(thoughts, contender.name).toBe(seen.plan.repeat(STEPS));
    if (original) expectSameWork(contender.name, seen.calls, original.calls);
    return { contender, ...times, ...seen, marker: script.marker, perIteration: perIteration(seen.calls) };
  }

  for (const contender of [SIXPHASE, GRAPH, PREBUILT]) {
    const run = await sample(contender, { keepsRequests: true });
    const last = run.requests[run.calls.findLastIndex(({ phase }) => phase === "action")];
    expect(last, `${contender.name}'s validator`).toContain("No search returned");
    recorded.set(contender, run);
    await expectStepLimit(model, agents.get(contender));
  }
  const phasesOf = (contender) => recorded.get(contender).calls.map(({ phase }) => phase);
  expect(phasesOf(SIXPHASE)).toEqual([...phasesOf(GRAPH), "summary"]);

  /** The contenders take turns, so that a slow spell of the machine falls on them all. */
  const race = async (rounds, options) =>
    (
      await repeat(rounds, () => repeat(CONTENDERS.length, (index) => sample(CONTENDERS[index], options)))
    ).flat();
  await race(WARM_UPS);
  const runs = await race(RUNS);
  const delayed = await race(FIRST_THOUGHTS, { firstDelayMs: FIRST_TOKEN_MS });

  const of = (contender, key) =>
    (key === "firstThoughtMs" ? delayed : runs)
      .filter((run) => run.contender === contender)
      .map((run) => run[key]);
  const above = (contender, key) => median(of(contender, key)) - median(of(FLOORS.get(contender), key));
  const against = (measure, [ours, theirs], unit) => ({
    ...atMost(1, `A retrieval agent, against LangGraph's \`StateGraph\`: ${measure}`, ours, theirs, unit),
    target: "none",
    met: null,
  });
  const both = (measure) => [SIXPHASE, GRAPH].map(measure);
  const verdicts = [
    against(
      "lines of code",
      both(({ source }) => linesOfCode(source)),
      "lines",
    ),
    against(
      "time per iteration above the floor",
      both((each) => above(each, "perIteration")),
    ),
    against(
      "the whole run above the floor",
      both((each) => above(each, "ms")),
    ),
    against(
      "the first streamed thought",
      both((each) => median(of(each, "firstThoughtMs"))),
    ),
  ];

  const lines = CONTENDERS.map((contender) => {
    const [calls] = of(contender, "calls");
    return [
      contender.name,
      contender.replays ? "" : linesOfCode(contender.source),
      calls.length,
      figure(calls.reduce((sum, { bytes }) => sum + bytes, 0) / 1000),
      ...["perIteration", "ms"].flatMap((key) => [spread(of(contender, key)), figure(above(contender, key))]),
      spread(of(contender, "firstThoughtMs")),
    ];
  });
  const head = [
    "Contender",
    "Lines",
    "Calls",
    "KB sent",
    "Per iteration, ms",
    "Above the floor",
    "Whole run, ms",
    "Above the floor",
    "First thought, ms",
  ];
  const samples = [...runs, ...delayed].map(({ contender, ms, perIteration, firstThoughtMs }, index) => ({
    name: contender.name,
    isDelayed: index >= runs.length,
    ms,
    perIteration,
    firstThoughtMs,
  }));
  return { verdicts, details: [head, ...lines], samples };
});
