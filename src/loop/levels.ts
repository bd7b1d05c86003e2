import type { LoopState } from "./state.js";

export function thinks({ policy, needsPlan }: LoopState): boolean {
  return policy.level !== "off" && (policy.mode === "dense" || needsPlan);
}

export function critiques({ policy }: LoopState): boolean {
  return policy.level === "high";
}
