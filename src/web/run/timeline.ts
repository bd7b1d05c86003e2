import type { Phase } from "../../loop/protocol.js";
import type { ModelPhase } from "../../models/request.js";
import type { Approval, Delta, EventOf, RunEvent } from "../../runs/events.js";

export const PHASES: Readonly<Record<Phase, string>> = {
  precheck: "Pre-check",
  thinking: "Thinking",
  critique: "Critique",
  action: "Action",
  tools: "Tools",
  post: "Post",
};

const PHASE_OF_CALL: Record<ModelPhase, Phase> = {
  guardrail: "precheck",
  compaction: "precheck",
  thinking: "thinking",
  critique: "critique",
  action: "action",
  summary: "post",
  triage: "post",
};

export interface Spend {
  ms: number;
  /** Null once a call has had no price. */
  usd: number | null;
}

/** One visit to a phase. A plan that is sent back visits thinking twice. */
export interface Stretch {
  phase: Phase;
  events: RunEvent[];
}

export interface Iteration extends Spend {
  /** 0 is what happens before the loop. */
  number: number;
  stretches: Stretch[];
  /** It belongs to the run that this one was forked from. */
  isInherited: boolean;
  /** It is what came between an earlier run's last iteration, whose number it has, and the next run's first. */
  isHandover: boolean;
}

/** A run's events, folded for showing. Each event costs the same however long the run is. */
export class Timeline {
  readonly iterations: Iteration[] = [];
  readonly byPhase = new Map<Phase | "waiting", Spend>();
  /** The size of each request that carried the conversation, and where compactions fall among them. */
  readonly context: number[] = [];
  readonly compactions: (EventOf<"compaction"> & { index: number })[] = [];
  readonly checks = new Map<string, EventOf<"check">>();
  readonly approvals = new Map<string, Approval>();
  readonly denials: EventOf<"denied">[] = [];
  /** What the model is writing now. */
  streamed = "";
  validation: EventOf<"validation"> | undefined;
  tree: string | undefined;
  /** The last iteration that changed a file. */
  editedIn = 0;
  last: RunEvent | undefined;

  #phase: Phase = "precheck";
  #isWaiting = false;

  apply(event: RunEvent | Delta): void {
    if (event.type === "delta") {
      if (event.phase === "thinking" || event.phase === "action") this.streamed += event.text;
      return;
    }
    this.streamed = "";
    const isInherited = event.inherited === true;
    if (this.last && !this.last.inherited) this.#countTime(this.last, event);
    this.last = event;
    if (event.type === "phase") this.#phase = event.phase;
    const iteration = this.#place(event, isInherited);

    switch (event.type) {
      case "model_call":
        if (!isInherited) this.#countCost(iteration, PHASE_OF_CALL[event.phase], event.cost_usd);
        if (event.phase === "thinking" || event.phase === "action") this.#countContext(event);
        break;
      case "delegation_ended":
        if (!isInherited) this.#countCost(iteration, "tools", event.cost_usd);
        break;
      case "compaction":
        this.context.push(event.tokens_before);
        this.compactions.push({ ...event, index: this.context.push(event.tokens_after) - 1 });
        break;
      case "approval":
        this.#isWaiting = event.status === "pending";
        this.approvals.set(event.id, event);
        break;
      case "check":
        if (!isInherited) this.checks.set(event.command, event);
        break;
      case "validation":
        if (!isInherited) this.validation = event;
        break;
      case "denied":
        if (!isInherited) this.denials.push(event);
        break;
      case "checkpoint":
        if (this.tree !== event.tree) this.editedIn = event.iteration;
        this.tree = event.tree;
        break;
      case "notice":
      case "setup":
      case "fallback":
      case "profile":
      case "phase":
      case "forked":
      case "delegation":
      case "conventions":
      case "instructions":
      case "skill":
      case "context":
      case "note":
      case "model_fallback":
      case "retry":
      case "stalled":
      case "resumed":
      case "thinking_dropped":
      case "thought":
      case "critique":
      case "reply":
      case "tool_call":
      case "message":
      case "tool_result":
      case "conflict":
      case "branch":
      case "baseline_started":
      case "baseline":
      case "verification":
      case "finished":
        break;
      default:
        event satisfies never; // A newer service may send more.
    }
  }

  #place(event: RunEvent, isInherited: boolean): Iteration {
    let iteration = this.iterations.at(-1);
    const isNext = !iteration || event.iteration > iteration.number;
    const isHandover =
      !isNext &&
      (iteration?.isInherited !== isInherited || (event.type === "forked" && !iteration.isHandover));
    if (!iteration || isNext || isHandover) {
      if (isHandover) this.#phase = "precheck";
      iteration = { number: event.iteration, stretches: [], isInherited, isHandover, ms: 0, usd: 0 };
      this.iterations.push(iteration);
    }
    if (event.type === "phase" || iteration.stretches.length === 0)
      iteration.stretches.push({ phase: this.#phase, events: [] });
    iteration.stretches.at(-1)?.events.push(event);
    return iteration;
  }

  #countTime(from: RunEvent, to: RunEvent): void {
    // Two instances' clocks can disagree.
    const ms = Math.max(0, Date.parse(to.time) - Date.parse(from.time));
    this.#spendOn(this.#isWaiting ? "waiting" : this.#phase).ms += ms;
    const iteration = this.iterations.at(-1);
    if (iteration && !this.#isWaiting) iteration.ms += ms;
  }

  #countCost(iteration: Iteration, phase: Phase, cost_usd: number | null): void {
    for (const spend of [iteration, this.#spendOn(phase)]) {
      spend.usd = spend.usd === null || cost_usd === null ? null : spend.usd + cost_usd;
    }
  }

  #countContext({ usage }: EventOf<"model_call">): void {
    const tokens = usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
    if (tokens > 0) this.context.push(tokens);
  }

  #spendOn(phase: Phase | "waiting"): Spend {
    const spend = this.byPhase.get(phase) ?? { ms: 0, usd: 0 };
    this.byPhase.set(phase, spend);
    return spend;
  }
}
