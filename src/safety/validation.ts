import { readTextFile } from "../tools/text-file.js";
import type { ToolContext } from "../tools/tool.js";
import { OutOfBounds, type Place } from "../workspace/boundary.js";
import { Denial, type ParsedCall } from "./layer.js";

/** Checks what a call is about to touch. */
export async function validate({ tool, input }: ParsedCall, context: ToolContext): Promise<void> {
  const path = tool.path?.(input);
  if (path === undefined) return;
  const place = await context.checkout.resolve(path).catch((error) => {
    throw error instanceof OutOfBounds ? new Denial("validation", error.message) : error;
  });
  if (tool.effect === "write") await refuseSubmodule(place, context);
  if (tool.name === "write_file") await refuseStaleOverwrite(place, context);
}

async function refuseSubmodule({ relative }: Place, { checkout }: ToolContext): Promise<void> {
  const submodule = (await checkout.submodules()).find((path) => `${relative}/`.startsWith(`${path}/`));
  if (submodule) throw new Denial("validation", `${submodule} is a submodule, which this run cannot change.`);
}

/** An edit names the text it replaces, but a whole-file write would silently undo what the agent has not seen. */
async function refuseStaleOverwrite(place: Place, { known }: ToolContext): Promise<void> {
  const seen = known.get(place.relative);
  const current = seen && (await readTextFile(place));
  if (current && current.hash !== seen) {
    throw new Denial("validation", `${place.relative} has changed since you read it. Read it again first.`);
  }
}
