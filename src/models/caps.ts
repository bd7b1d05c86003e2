import type { ServiceConfig } from "../config/service.js";

/** A cap that many callers share. */
export interface SharedCap {
  /** The key of its ledger. One that holds `TODAY` starts afresh each day. */
  ledger: string;
  usd: number;
  name: string;
  /** Where an operator raises it. */
  setting: string;
}

export const TODAY = "{today}";

export function dailyCaps({ daily_cost_usd: usd }: Pick<ServiceConfig, "daily_cost_usd">): SharedCap[] {
  const setting = "daily_cost_usd in service.yaml";
  return usd === false ? [] : [{ ledger: `spend/${TODAY}.jsonl`, usd, name: "daily cap", setting }];
}
