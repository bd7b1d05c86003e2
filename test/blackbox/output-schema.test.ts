import { describe, expect, test } from "vitest";
import { json, say } from "../stand-in/replies.js";
import { useService } from "../support/service.js";

const output_schema = { type: "object", properties: { files: { type: "integer" } }, required: ["files"] };
const counter = { prompt: "researcher", kind: "reasoning", permissions: { fs_write: false }, output_schema };
const withFiles = (files) => ({ ...counter, output_schema: { ...output_schema, properties: { files } } });
const workflows = {
  counter,
  map: withFiles({ type: "object", additionalProperties: { type: "integer" } }),
  anything: withFiles({}),
};
const service = useService({ "workflows.yaml": JSON.stringify({ workflows }) });

describe.concurrent("an answer that has a schema", () => {
  test("goes back with what is wrong until it fits, and is then the record's output", async () => {
    const action = [json({ files: "four" }), say('Here it is:\n```json\n{"files": 4}\n```')];
    const run = await service.run({ action }, { workflow: "counter" });

    expect(run.script.of("action")[1].text).toMatch(/must be one JSON object.*files/s);
    expect(run.script.of("action")[0].body.output_config.format.schema.required).toEqual(["files"]);
    expect(run.record).toMatchObject({ status: "completed", output: { files: 4 } });
  });

  test.for(["map", "anything"])(
    "is asked for in words if the API's format cannot hold it: %s",
    async (workflow) => {
      const output = { files: { src: 4 } };
      const run = await service.run({ action: json(output) }, { workflow });

      const { output_config, messages } = run.script.of("action")[0].body;
      expect(output_config?.format).toBeUndefined();
      expect(messages[0].content[0].text).toContain(
        JSON.stringify(workflows[workflow].output_schema.properties),
      );
      expect(run.record).toMatchObject({ status: "completed", output });
    },
  );

  test("fails the run if it never fits", { tags: "slow" }, async () => {
    const run = await service.run({ action: say("Four.") }, { workflow: "counter" });
    expect(run.record).toMatchObject({ status: "failed", output: null });
  });
});
