import type { StepName } from "../loop/protocol.js";
import { act } from "./act.js";
import { compact } from "./compact.js";
import { critique } from "./critique.js";
import { deliver } from "./deliver.js";
import { finish } from "./finish.js";
import { prepare } from "./prepare.js";
import { runTools } from "./run-tools.js";
import type { Activity } from "./step.js";
import { think } from "./think.js";
import { verify } from "./verify.js";

export const ACTIVITIES: { [Name in StepName]: Activity<Name> } = {
  prepare,
  deliver,
  compact,
  think,
  critique,
  act,
  runTools,
  verify,
  finish,
};
