import { expect, test } from "vitest";
import { findMisfit, findMismatch } from "../../src/jobs/evaluations/expected.js";

const output = { city: "Oslo", open: false, note: null, stops: [{ at: 1, by: "bus" }, { at: 2 }] };

test.for([
  [{ city: "Oslo", stops: [{ at: 1 }, {}] }, undefined],
  [{ note: null, email: null, constructor: null }, undefined],
  [{ city: "oslo" }, 'output.city is "Oslo", and should be "oslo".'],
  [{ open: null }, "output.open is false, and should be null."],
  [{ email: "" }, 'output.email is missing, and should be "".'],
  [{ note: {} }, "output.note is null, and should be {}."],
  [{ stops: [{ at: "1" }, {}] }, 'output.stops.0.at is 1, and should be "1".'],
  [{ stops: [{ at: 2 }, { at: 1 }] }, "output.stops.0.at is 1, and should be 2."],
  [{ stops: [] }, expect.stringContaining("and should be [].")],
])("an output against %j gives %s", ([expected, mismatch]) => {
  expect(findMismatch(expected, { status: "completed", output })).toEqual(mismatch);
});

test.for([
  ["It is in\n NEW  York.", ["new york", "it"], true],
  ["142, or 42.", 42, true],
  ["首都は東京です。", "東京", true],
  ["142, or 42.5", 42, false],
  ["I do not know", "no", false],
  ["Oslo", ["Oslo", "Bergen"], false],
])("whether %j holds %j is %s", ([answer, expected, holds]) => {
  expect(findMismatch(expected, { status: "completed", answer }) === undefined).toBe(holds);
});

test("an answer that was turned down matches nothing", () => {
  const run = { status: "failed", answer: "Oslo", output: null, error: "Too short." };
  for (const expected of ["Oslo", {}])
    expect(findMismatch(expected, run)).toBe("The run gave no accepted answer. Too short.");
});

test("a key that the schema does not name is a mistake, unless the schema takes others", () => {
  const misfit = (stop) =>
    findMisfit({ stops: [{ bye: 1 }] }, { output_schema: { properties: { stops: { items: stop } } } });
  expect(misfit({ properties: { by: {} } })).toMatch(/^expected.stops.0.bye: .* no such key/);
  expect(misfit({ properties: { by: {} }, additionalProperties: true })).toBeUndefined();
});
