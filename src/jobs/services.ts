import type { Secrets } from "../guards/secrets.js";
import type { RunControl } from "../launch/orchestration.js";
import type { Pinning } from "../launch/pin.js";
import type { Budgets } from "../money/budgets.js";
import type { JobConfig } from "./config.js";

/** What every job that starts runs needs. */
export interface JobServices extends Pinning, RunControl {
  loadConfig(): Promise<JobConfig>;
  secrets: Secrets;
  budgets: Budgets;
}
