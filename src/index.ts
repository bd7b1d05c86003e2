// What `import … from "sixphase"` gives.

export { Client, type ClientOptions, type EventOptions, ServiceError } from "./api/client.js";
export type {
  AttemptRecord,
  BatchPage,
  BatchRecord,
  BatchSummary,
  FeatureRecord,
  RunPage,
  StartOptions,
} from "./api/replies.js";
export type { AnswerRequest, ForkRun, PruneRequest, StartFeatures, StartRun } from "./api/schemas.js";
export type { StartEvaluation } from "./config/suite.js";
export type { ThinkingLevel } from "./config/variants.js";
export type { EvaluationPage, EvaluationRecord, Prediction, Trial } from "./evidence/evaluation/record.js";
export type { Label } from "./evidence/labels.js";
export type { Report } from "./evidence/report-schema.js";
export type { Upload } from "./launch/attachments.js";
export type { Delta, EventOf, RunEvent, StopReason } from "./runs/events.js";
export type { Image } from "./runs/image.js";
export type { RunRecord } from "./runs/record.js";
export type { RunFilter } from "./runs/store.js";
