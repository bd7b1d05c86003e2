// What `import … from "sixphase"` gives.

export { Client, type ClientOptions, type EventOptions, ServiceError } from "./api/client.js";
export type { BatchPage, BatchSummary, StartOptions } from "./api/replies.js";
export type { AnswerRequest, ForkRun, PruneRequest, StartFeatures, StartRun } from "./api/schemas.js";
export type { ThinkingLevel } from "./config/variants.js";
export type { EvaluationPage, EvaluationRecord, Prediction, Trial } from "./evidence/evaluation/record.js";
export type { StartEvaluation } from "./evidence/evaluation/suite.js";
export type { Label } from "./evidence/labels.js";
export type { Report } from "./evidence/report-schema.js";
export type { AttemptRecord, BatchRecord, FeatureRecord } from "./features/record.js";
export type { Upload } from "./launch/attachments.js";
export type { StopReason } from "./loop/protocol.js";
export type { Image } from "./model/image.js";
export type { Delta, EventOf, RunEvent } from "./runs/events.js";
export type { RunPage, RunRecord } from "./runs/record.js";
export type { RunFilter } from "./runs/store.js";
