import { expect, test } from "vitest";
import { say, use } from "../stand-in/replies.js";
import { useService } from "../support/service.js";

const service = useService();
const ITERATIONS = 12;
const files = Object.fromEntries(
  Array.from({ length: ITERATIONS }, (_, index) => [`${index}.txt`, `line of file ${index}\n`.repeat(100)]),
);

test("each thinking and action call reads from the cache all that the last one sent", {
  timeout: 300_000,
}, async () => {
  const action = (_, index) =>
    index < ITERATIONS - 1 ? use("read_file", { path: `${index}.txt` }) : say("Done.");
  const { script } = await service.run({ action }, { files, thinking_level: "high" });

  for (const phase of ["thinking", "action"]) {
    const requests = script.of(phase);
    expect(requests).toHaveLength(ITERATIONS);
    expect(requests.slice(1).map(({ usage }) => usage.cache_read_input_tokens)).toEqual(
      requests.slice(0, -1).map(({ tokens }) => tokens),
    );
  }
});
