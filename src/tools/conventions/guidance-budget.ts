import { BYTES_PER_TOKEN } from "../../models/cost.js";
import type { Run } from "../../runs/run.js";

/** Compaction never removes instructions or skills, so together they may take only this share of the context budget. */
const SHARE = 0.25;

/** How many more bytes of instructions and skills a run can take. */
export class GuidanceBudget {
  #left: number;

  constructor({ spec, progress }: Run) {
    const used = progress.guidance.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
    this.#left = Math.floor(spec.workflow.context_budget * SHARE * BYTES_PER_TOKEN) - used;
  }

  /** As much of a text as fits. `rest` is the call that reads it whole. */
  take(text: string, rest: string, atMost: number = Number.POSITIVE_INFINITY): { text: string; cut?: true } {
    const bytes = Buffer.from(text);
    const size = Math.max(0, Math.min(bytes.length, atMost, this.#left));
    this.#left -= size;
    if (size === bytes.length) return { text };
    const head = new TextDecoder().decode(bytes.subarray(0, size), { stream: true });
    return { text: `${head}\n[… Cut to save space. For all of it: ${rest}]`, cut: true };
  }
}
