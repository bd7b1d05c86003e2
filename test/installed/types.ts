// Compiled against the installed package, and never run. Each expected error shows that a type is not `any`.

import { app as functions } from "@azure/functions";
import { createSixphase, defineTool } from "sixphase";
import { registerSixphase } from "sixphase/azure";
import { z } from "zod";

const lookUp = defineTool({
  name: "look_up",
  description: "Finds an order.",
  input: z.object({ id: z.string(), limit: z.int().default(5) }),
  run(input, { key, signal }) {
    input satisfies { id: string; limit: number };
    [key, signal] satisfies [string, AbortSignal];
    // @ts-expect-error: the id is text.
    input.id satisfies number;
    // @ts-expect-error: the schema has no such field.
    input.name;
  },
});
const refund = defineTool({
  name: "refund",
  description: "Pays back.",
  input: z.object({}),
  run: () => "Paid.",
});
const Total = z.object({ total: z.number() });

const app = await createSixphase({
  tools: [lookUp, refund],
  workflows: {
    sum: {
      tools: ["look_up", "refund"],
      output_schema: Total,
      validate(output, { previous }) {
        output.total satisfies number;
        previous?.total satisfies number | undefined;
        // @ts-expect-error: the schema has no such field.
        output.city;
        // @ts-expect-error: a first turn has no earlier output.
        previous.total;
      },
    },
    place: { output_schema: z.object({ city: z.string() }), validate: ({ city }) => city.length > 0 },
    chat: {
      validate(answer) {
        answer satisfies string;
        // @ts-expect-error: with no schema, it is given text.
        answer.total;
      },
    },
  },
});

// @ts-expect-error: no tool has this name.
await createSixphase({ tools: [lookUp], workflows: { sum: { tools: ["lookup"] } } });
// @ts-expect-error: the program has no tools.
await createSixphase({ workflows: { sum: { tools: ["look_up"] } } });
// @ts-expect-error: a workflow has no such key.
await createSixphase({ workflows: { sum: { max_steps: 5 } } });

const run = await app.run({ workflow: "sum", task: "Add it up." });
// @ts-expect-error: a run that has not completed has no output.
run.output.total;
if (run.status === "completed") {
  run.output.total satisfies number;
  // @ts-expect-error: that is another workflow's field.
  run.output.city;
}
(await app.run({ workflow: "chat", task: "Hello." })).output satisfies null;

await app.evaluate({ workflow: "sum", tasks: [{ id: "a", task: "Add it up.", expected: { total: 3 } }] });
// @ts-expect-error: the total is a number.
await app.evaluate({ workflow: "sum", tasks: [{ id: "a", task: "Add it up.", expected: { total: "3" } }] });

const registered = registerSixphase({
  tools: [lookUp],
  workflows: { sum: { tools: ["look_up"], output_schema: Total } },
});
functions.http("sum", {
  extraInputs: [registered.input],
  async handler(_request, context) {
    const { status, output } = await registered.agents(context).run({ workflow: "sum", task: "Add it up." });
    if (status !== "completed") return { status: 500 };
    // @ts-expect-error: the total is a number.
    output.total satisfies string;
    return { body: output.total.toFixed(2) };
  },
});
