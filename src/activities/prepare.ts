import { clip } from "../runs/markup.js";
import type { Checkout } from "../workspace/checkout.js";
import { describeExit } from "../workspace/command.js";
import { WorkspaceError } from "../workspace/history.js";
import { type Activity, done, type Step } from "./step.js";

/** Makes the checkout before the first model call, so that a broken `setup` costs nothing. */
export const prepare: Activity<"prepare"> = async (step) => {
  await step.once("notices", async () => {
    for (const text of step.run.spec.notices) step.emit({ type: "notice", text });
  });
  await openCheckout(step);
  return done(null);
};

/** Any step may be the first on this machine, and have to build the checkout. */
export async function openCheckout(step: Step): Promise<Checkout> {
  const { checkout, setup } = await step.services.workspaces.open(step.run, step.signal);
  if (!setup) return checkout;

  const command = step.run.spec.profile.setup ?? "";
  const output = clip(setup.output, 4000);
  step.emit({ type: "setup", command, passed: setup.exitCode === 0, output });
  if (setup.exitCode === 0) return checkout;
  throw new WorkspaceError(
    `The setup command "${command}" ${describeExit(setup)}. Correct "setup" in sixphase.yaml, and commit it.\n${output}`,
  );
}
