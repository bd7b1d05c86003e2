import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { MessageCreateParamsBase } from "@anthropic-ai/sdk/resources/messages";
import { type StreamedBlock, streamFrames } from "./message-stream.js";

const call = (name: string, input: object): StreamedBlock => ({
  type: "tool_use",
  id: `toolu_${name}`,
  name,
  input,
});

const SCRIPT: { plan: string; action: StreamedBlock[] }[] = [
  {
    plan: "I do not know yet which test fails or why. I will run the checks, and read the code that they cover.",
    action: [call("run_test_suite", {}), call("read_file", { path: "src/split.js" })],
  },
  {
    plan:
      "The shares of 1000 cents among three add up to 999: each is rounded alone, so the remainder is lost. " +
      "I will round down and hand the leftover cents to the first people, then run the tests again.",
    action: [
      call("edit_file", {
        path: "src/split.js",
        old_text:
          "  const share = Math.round(cents / people);\n  return Array.from({ length: people }, () => share);",
        new_text:
          "  const share = Math.floor(cents / people);\n  const leftover = cents % people;\n" +
          "  return Array.from({ length: people }, (_, index) => share + (index < leftover ? 1 : 0));",
      }),
      call("run_test_suite", {}),
    ],
  },
  {
    plan: "The tests pass and the fix is at the cause. Nothing is left to do but answer.",
    action: [
      {
        type: "text",
        text: "splitBill rounded each share alone, so cents were lost or invented. It now rounds down and gives the leftover cents to the first people. The tests pass.",
      },
    ],
  },
];

const SUMMARY =
  "The agent ran the tests and read src/split.js. The failure came from rounding each share separately. " +
  "It changed the function to hand out the remainder, and changed no test.";

/** Serves the demo's replies as the Messages API would, on loopback, and resolves to the base URL. */
export async function startScriptedModel(): Promise<string> {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const { model, messages }: MessageCreateParamsBase = JSON.parse(body);
    const actionsSoFar = messages.filter(({ content }) =>
      [...content].some((block) => Object(block).type === "tool_use"),
    );
    const step = SCRIPT[Math.min(actionsSoFar.length, SCRIPT.length - 1)];
    const phase = request.headers["x-sixphase-phase"];

    const content: StreamedBlock[] =
      phase === "action" && step
        ? step.action.map((block) =>
            block.type === "tool_use" ? { ...block, id: `${block.id}_${actionsSoFar.length}` } : block,
          )
        : [{ type: "text", text: phase === "thinking" && step ? step.plan : SUMMARY }];
    const stop_reason = content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn";
    const usage = {
      input_tokens: Math.ceil(body.length / 4),
      output_tokens: Math.ceil(JSON.stringify(content).length / 4),
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(streamFrames({ model, content, stop_reason, usage }).join(""));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
