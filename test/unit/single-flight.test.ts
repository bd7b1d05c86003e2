import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { SingleFlight } from "../../src/system/single-flight.js";

test("callers share an answer, but never one that was begun before they asked", async () => {
  const flights = new SingleFlight();
  let begun = 0;
  const ask = (question) => flights.share(question, () => tick(++begun).then(tick));
  const first = ask("a");
  await tick();
  expect(await Promise.all([first, ask("a"), ask("a"), ask("b")])).toEqual([1, 3, 3, 2]);
});
