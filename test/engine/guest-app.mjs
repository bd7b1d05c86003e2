// A program's own Functions app, with Sixphase in it. Its functions have names that Sixphase's have too.

import { app } from "@azure/functions";
import * as df from "durable-functions";
import { z } from "zod";
import { defineTool, scriptedModel } from "../../dist/src/index.js";
import { registerSixphase } from "../../dist/src/library/azure.js";

// The rig takes HTTP in no other way.
app.setup({ enableHttpStream: true });

const lookUp = defineTool({
  name: "look_up",
  description: "Finds a customer.",
  input: z.object({ id: z.string() }),
  run: ({ id }) => `Customer ${id}`,
});

const model = scriptedModel(({ workflow, messages, results }) => {
  if (workflow === "helper") return { answer: "Helped." };
  if (results.length > 0)
    return { answer: { found: results.map(({ output }) => output.split("\n")[0]), turns: messages.length } };
  return {
    calls: [
      ["look_up", { id: "7" }],
      ["delegate", { workflow: "helper", task: "Help" }],
    ],
  };
});

const desk = {
  kind: "retrieval",
  tools: ["look_up"],
  delegates: ["helper"],
  approvals: { ask: ["look_up"] },
  output_schema: z.object({ found: z.array(z.string()), turns: z.int() }),
  validate: ({ found }) => found.length > 0,
};
const hasCode = !process.env.WITHOUT_CODE;
const sixphase = registerSixphase({
  model,
  routes: Boolean(process.env.WITH_ROUTES),
  ...(hasCode && { tools: [lookUp], workflows: { desk, helper: { kind: "retrieval" } } }),
});

df.app.activity("verify", { handler: () => "The program's own" });
df.app.entity("inbox", () => {});
df.app.orchestration("own", function* ({ df: durable }) {
  return yield durable.callActivity("verify");
});

const route = (name, handler) =>
  app.post(name, {
    route: `own/${name}`,
    extraInputs: [sixphase.input],
    handler: async (request, context) => ({
      jsonBody: await handler(await request.json(), sixphase.agents(context), context),
    }),
  });

route("run", (request, agents) => agents.run(request));
route("answer", ({ id, approval }, agents) => agents.answer(id, approval, { decision: "approve" }));
route("client", ({ method, args }, agents) => agents.client[method](...args));
route("begin", (_, __, context) => df.getClient(context).startNew("own"));
route("status", ({ id }, _, context) => df.getClient(context).getStatus(id));
