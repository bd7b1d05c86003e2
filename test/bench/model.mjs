// A stand-in model that does next to nothing. It reads only the start of a request, where the task names
// its script, so its own cost hardly grows with the conversation. The strict one is in test/stand-in.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { streamFrames } from "../../dist/src/models/message-stream.js";

const MARKER = /\[(script-[0-9a-f]{8})\]/;
const TOOLS_OFF = '"tool_choice":{"type":"none"}';
const PLAN = "The next step is to open the next module, and to compare it with what the task asks. "
  .repeat(4)
  .trim();

const scripts = new Map();

const server = createServer(async (request, response) => {
  if (request.url === "/v1/messages") return answer(request, response);
  const name = request.url.slice(1);
  if (request.method === "PUT") {
    scripts.set(name, { acted: 0, ...(await json(request)), calls: [], bodies: {}, requests: [] });
    return response.end();
  }
  const { calls, bodies, requests } = scripts.get(name);
  const text = Object.entries(bodies).map(([key, chunks]) => [key, Buffer.concat(chunks).toString()]);
  response.end(JSON.stringify({ calls, bodies: Object.fromEntries(text), requests, plan: PLAN }));
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(`Listening on http://127.0.0.1:${server.address().port}`));

async function answer(request, response) {
  const call = { phase: request.headers["x-sixphase-phase"], at: performance.now(), bytes: 0 };
  const chunks = [];
  let script;
  for await (const chunk of request) {
    chunks.push(chunk);
    call.bytes += chunk.length;
    script ??= scripts.get(Buffer.concat(chunks).toString("latin1").match(MARKER)?.[1]);
  }
  if (!script) return response.writeHead(400).end("The request names no script.");
  // A framework's own client names no phase.
  call.phase ??= Buffer.concat(chunks).includes(TOOLS_OFF) ? "thinking" : "action";
  script.calls.push(call);
  if (script.keepsRequests) script.requests.push(Buffer.concat(chunks).toString());
  if (script.keepsBodies) {
    script.bodies[`first ${call.phase}`] ??= chunks;
    script.bodies[`last ${call.phase}`] = chunks;
  }

  const block = nextBlock(script, call.phase);
  const frames = streamFrames({
    model: "stand-in",
    content: script.thinksAloud ? [{ type: "thinking", thinking: PLAN, signature: "none" }, block] : [block],
    stop_reason: block.type === "tool_use" ? "tool_use" : "end_turn",
    usage: { input_tokens: Math.ceil(call.bytes / 4), output_tokens: 100 },
  });
  if (script.delayMs) await sleep(script.delayMs);
  if (script.firstDelayMs && script.calls.length === 1) await sleep(script.firstDelayMs);
  response.writeHead(200, { "content-type": "text/event-stream" }).end(frames.join(""));
  call.answeredAt = performance.now();
}

function nextBlock(script, phase) {
  if (phase === "thinking") return { type: "text", text: PLAN };
  const use = phase === "action" && script.uses[script.acted++];
  if (use?.text) return { type: "text", text: use.text };
  return use ? { type: "tool_use", id: `toolu_${script.acted}`, ...use } : { type: "text", text: "Done." };
}
