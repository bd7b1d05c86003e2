import { expect } from "vitest";

const CRASHES = ["before", "after", "torn", "locked", "during"];

const all = ({ events }, type) => events.filter((event) => event.type === type);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function expectUnharmed(trial, undisturbed) {
  const faults = trial.schedule.lives.flat();
  const whereabouts = `Its last site was "${trial.sites.at(-1)?.site}". The hosts said:\n${trial.hostLog}`;
  expect(trial.hasEnded, `The run did not end. ${whereabouts}`).toBe(true);
  expect(
    trial.sites.flatMap(({ fired }) => fired ?? []),
    "faults fired",
  ).toEqual(faults.map(({ mode }) => mode));
  expect(trial.problems).toEqual([]);
  expectSameWork(trial, undisturbed);
  expectPaidOnce(trial, undisturbed, faults.filter(({ mode }) => CRASHES.includes(mode)).length);
  expectMessagesRead(trial);
  expect(trial.events.map(({ seq }) => seq)).toEqual(trial.events.map((_, index) => index + 1));
  expect(trial.streamed, "the resumed stream").toEqual(trial.events);
}

function expectSameWork(trial, undisturbed) {
  expect(trial.record).toMatchObject({ error: null, stop_reason: "answered", verified: true });
  expect(trial.tree, "the branch's tree").toBe(undisturbed.tree);
  const outputs = (run) => all(run, "tool_result").map(({ output }) => output);
  expect(outputs(trial), "tool results").toEqual(outputs(undisturbed));
  // A message whose sender got no answer may have arrived, and a rebuilt checkout is set up again.
  const story = ({ events }) =>
    events
      .filter(({ type }) => type !== "message" && type !== "setup")
      .map((e) => `${e.iteration} ${e.type}`);
  expect(story(trial)).toEqual(story(undisturbed));
}

function expectPaidOnce(trial, undisturbed, crashes) {
  const counted = all(trial, "model_call");
  const served = counted.map(({ usage }) => trial.calls.find(({ serial }) => serial === usage.output_tokens));
  expect(served.map(({ question }) => question)).toEqual(undisturbed.calls.map(({ question }) => question));
  expect(trial.calls.length - counted.length, "replies paid for and lost").toBeLessThanOrEqual(crashes);
  for (const [name, tokens] of Object.entries(trial.record.usage))
    expect(tokens, name).toBe(sum(served.map(({ request }) => request.usage[name] ?? 0)));
  expect(trial.record.cost_usd).toBeCloseTo(sum(counted.map(({ cost_usd }) => cost_usd)), 9);
}

function expectMessagesRead({ messages, script, record }) {
  const read =
    script
      .of("action")
      .at(-1)
      .text.match(/note-[\w-]+/g) ?? [];
  const due = messages.filter(({ text, isAccepted }) => isAccepted || read.includes(text));
  expect(read, "messages that the model read").toEqual(due.map(({ text }) => text));
  const moments = messages.filter(({ isAccepted }) => isAccepted).map(({ moment }) => moment);
  expect(moments).toEqual(["first-call", "continue-as-new", "last-call"]);
  expect(record.unread_messages).toEqual([]);
}
