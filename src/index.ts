// What `import … from "sixphase"` gives.

export { Client, type ClientOptions, type EventOptions, ServiceError } from "./api/client.js";
export type { BatchPage, BatchSummary, RunFile, StartOptions } from "./api/replies.js";
export type { AnswerRequest, ForkRun, PruneRequest, StartFeatures, StartRun } from "./api/schemas.js";
export type { ThinkingLevel } from "./config/variants.js";
export type { EvaluationPage, EvaluationRecord, Prediction, Trial } from "./jobs/evaluations/record.js";
export type { StartEvaluation } from "./jobs/evaluations/suite.js";
export type { Label } from "./jobs/evidence/labels.js";
export type { Report } from "./jobs/evidence/report-schema.js";
export type { AttemptRecord, BatchRecord, FeatureRecord } from "./jobs/features/record.js";
export type { Agents, RunRequest, RunResult } from "./library/agents.js";
export { defineTool } from "./library/define-tool.js";
export type { EvaluateRequest, EvaluationListeners } from "./library/evaluate.js";
export type { Listeners } from "./library/follow.js";
export type { ModelView } from "./library/model-view.js";
export type { WorkflowInCode } from "./library/options.js";
export {
  type Script,
  type ScriptedModel,
  type ScriptedTurn,
  scriptedModel,
} from "./library/scripted-model.js";
export { createSixphase, type Sixphase, type SixphaseOptions } from "./library/sixphase.js";
export type { StopReason } from "./loop/protocol.js";
export type { Image } from "./models/image.js";
export type { AnswerContext, FinishedCall, Validate } from "./runs/answer-check.js";
export type { Delta, EventOf, RunEvent } from "./runs/events.js";
export type { Proof } from "./runs/proof.js";
export type { RunPage, RunRecord } from "./runs/record.js";
export type { RunFilter } from "./runs/store.js";
export type { Upload } from "./runs/uploads.js";
export type { ProgramTool, ProgramToolContext } from "./tools/program-tool.js";
