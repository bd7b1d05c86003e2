import type { ContentBlockParam } from "@anthropic-ai/sdk/resources/messages";
import { type Profile, withoutProject } from "../config/repository.js";
import type { Phase } from "../loop/protocol.js";
import { type Hold, NO_USAGE, type Usage } from "../models/cost.js";
import type { Fallback } from "../models/request.js";
import type { Checkpoint } from "../workspace/git/owner.js";
import { type Delay, delayAfter } from "./delay.js";
import {
  type Approval,
  EVENT_TRAITS,
  type EventOf,
  type RunEvent,
  type ToolCall,
  type ToolResult,
} from "./events.js";
import type { Guidance } from "./guidance.js";
import { LongWaits } from "./long-waits.js";
import { hasRepository } from "./no-repository.js";
import type { RunSpec } from "./spec.js";

/** Where a run stands, folded from its events. */
export class Progress {
  iteration = 0;
  phase: Phase | null = null;
  /** Dollars for the calls whose model has a price. */
  spent = 0;
  hasUnpricedCalls = false;
  /** The worst case of each call whose cost is not known: one in flight, and any that a crash cut off. */
  readonly holds: Hold[] = [];
  readonly usage: Usage = { ...NO_USAGE };

  readonly checkpoints: (Checkpoint & { iteration: number; time: string })[];
  branch: EventOf<"branch"> | undefined;
  /** The latest reply's tool calls, exactly as the model wrote them, and the results so far. */
  toolUse: { calls: ToolCall[]; results: ToolResult[] } = { calls: [], results: [] };
  /** A hash of each file as the agent last saw it. */
  readonly known = new Map<string, string>();
  /** Whether each check passed the last time that it ran. */
  readonly lastChecks = new Map<string, boolean>();
  baseline: EventOf<"baseline"> | undefined;
  readonly verifications: EventOf<"verification">[] = [];
  /** By what each is about. */
  readonly approvals = new Map<string, Approval>();
  emptySearches = 0;
  readonly critiques = { count: 0, revised: 0 };

  /** The pinned profile, less what turned out not to work on the machine. */
  profile: Profile;
  conventions: EventOf<"conventions"> | undefined;
  /** The instructions and skills that the agent has been given. */
  readonly guidance: Guidance[] = [];

  /** How many of the user's messages are in the transcript, and those that no call has carried yet. */
  messages = 0;
  unseenMessages: string[] = [];
  readonly notices: string[] = [];
  /** What phase 2 last wrote. */
  thought = "";
  answer: string | null = null;
  /** The program's word on that answer. */
  validation: EventOf<"validation"> | undefined;
  /** The delegated run that this one is waiting for. */
  child: string | undefined;
  delay: Delay | null = null;
  readonly longWaits = new LongWaits();
  /** By the model that each stands in for. */
  readonly lastFallback = new Map<string, EventOf<"model_fallback">>();
  /** How many replies came from each fallback, for each cause. */
  readonly fallbacks = new Map<string, Fallback & { model: string; calls: number }>();
  /** Whether the run has any event of its own. */
  hasStarted = false;
  finished: EventOf<"finished"> | undefined;

  constructor(private readonly spec: RunSpec) {
    const { source, created_at } = spec;
    this.profile = spec.profile;
    this.checkpoints = [{ commit: source.commit, tree: source.tree, iteration: 0, time: created_at }];
  }

  get checkpoint(): Checkpoint & { time: string } {
    return this.checkpointAt(this.iteration);
  }

  /** The files that the run's change is measured from. On a branch, those follow what other people add. */
  get start(): Checkpoint {
    return this.branch && !this.branch.inherited ? this.branch.start : this.spec.source;
  }

  /** Whether it has nothing to commit. A merge is something, even if it leaves the files as they were. */
  get isUnchanged(): boolean {
    return this.checkpoint.tree === this.start.tree && !(this.branch?.is_merge && !this.branch.inherited);
  }

  /** Those of the checkpoints that came after the starting commit. */
  get commits(): string[] {
    return this.checkpoints.slice(1).map(({ commit }) => commit);
  }

  /** Sixphase's latest word on the very files that the run now has. */
  get verification(): EventOf<"verification"> | undefined {
    return this.verifications.findLast(({ tree }) => tree === this.checkpoint.tree);
  }

  /** Null if the workflow has no validator. */
  get validated(): boolean | null {
    if (this.spec.workflow.answer_check !== "validator") return null;
    return this.validation !== undefined && this.validation.problem === undefined;
  }

  /** A validator's word is enough, except for a change to a repository, which only its checks can vouch for. */
  get verified(): boolean | null {
    if (this.validated === false) return false;
    return this.#isChecked ?? (hasRepository(this.spec) && !this.isUnchanged ? null : this.validated);
  }

  get #isChecked(): boolean | null {
    const { verification } = this;
    if (verification) return verification.passed && verification.proof?.grade !== "weakened";
    return this.profile.checks.length === 0 || this.isUnchanged ? null : false;
  }

  get unconfirmed(): Hold {
    return this.holds.reduce((sum, hold) => ({ usd: sum.usd + hold.usd, tokens: sum.tokens + hold.tokens }), {
      usd: 0,
      tokens: 0,
    });
  }

  get pendingApprovals(): Approval[] {
    return this.finished ? [] : [...this.approvals.values()].filter(({ status }) => status === "pending");
  }

  get cost(): number | null {
    return this.hasUnpricedCalls ? null : Number(this.spent.toFixed(8));
  }

  /** The files as they were at the end of an iteration. Iteration 0 is the starting commit. */
  checkpointAt(iteration: number): Checkpoint & { time: string } {
    const found = this.checkpoints.findLast((checkpoint) => checkpoint.iteration <= iteration);
    if (!found) throw new RangeError(`There is no iteration ${iteration}.`);
    return found;
  }

  apply(event: RunEvent, content: readonly ContentBlockParam[] = []): void {
    this.iteration = Math.max(this.iteration, event.iteration);
    this.hasStarted ||= !event.inherited;
    if (event.inherited && EVENT_TRAITS[event.type].inherited === "remembered") return;
    this.delay = delayAfter(this.delay, event);
    this.longWaits.apply(event);
    switch (event.type) {
      case "notice":
        this.notices.push(event.text);
        break;
      case "fallback":
        this.profile = withoutProject(this.profile, event.project, event.checks);
        break;
      case "profile":
        this.profile = event.profile;
        break;
      case "phase":
        this.phase = event.phase;
        break;
      case "model_call":
        this.#charge(event, event.cost_usd ?? 0);
        if (event.fallback) this.#countFallback({ model: event.model, ...event.fallback });
        break;
      case "model_fallback":
        this.lastFallback.set(event.in_place_of, event);
        break;
      case "conventions":
        this.conventions = event;
        break;
      case "instructions":
      case "skill":
        this.guidance.push(event);
        break;
      case "critique":
        if (!event.unreadable) this.critiques.count++;
        if (event.verdict === "revise") this.critiques.revised++;
        break;
      case "forked":
        this.answer = null;
        break;
      case "delegation":
        this.child = event.run_id;
        break;
      case "delegation_ended":
        this.child = undefined;
        this.#charge(event, event.priced_usd);
        this.holds.unshift(event.unconfirmed);
        break;
      case "message":
        if (event.message_id) this.messages++;
        this.unseenMessages.push(event.text);
        break;
      case "thought":
        this.thought = event.text;
        if (event.refusal) this.notices.push(`The run acted without a plan. ${event.refusal}`);
        else this.unseenMessages = [];
        break;
      case "reply":
        this.unseenMessages = [];
        // A single-shot run's one reply is its answer, though it also calls tools.
        this.answer = event.final || this.spec.workflow.mode === "single_shot" ? event.text : null;
        this.validation = undefined;
        this.toolUse = { calls: content.flatMap(toToolCall), results: [] };
        break;
      case "tool_result":
        this.toolUse.results.push(event);
        updateKnown(this.known, event);
        this.emptySearches = event.empty ? this.emptySearches + 1 : 0;
        break;
      case "approval":
        this.approvals.set(event.about, event);
        break;
      case "denied":
        if (event.layer === "prompt") this.answer = null;
        break;
      case "branch":
        this.branch = event;
        break;
      case "checkpoint":
        this.checkpoints.push(event);
        break;
      case "check":
        this.lastChecks.set(event.command, event.passed);
        break;
      case "baseline":
        this.baseline = event;
        break;
      case "verification":
        this.verifications.push(event);
        break;
      case "validation":
        this.validation = event;
        break;
      case "finished":
        this.finished = event;
        this.phase = null;
        break;
      case "setup":
      case "context":
      case "note":
      case "compaction":
      case "retry":
      case "stalled":
      case "resumed":
      case "thinking_dropped":
      case "tool_call":
      case "conflict":
      case "baseline_started":
        break;
      default:
        event satisfies never;
    }
  }

  #countFallback(fallback: Fallback & { model: string }): void {
    const key = JSON.stringify(fallback);
    this.fallbacks.set(key, { ...fallback, calls: (this.fallbacks.get(key)?.calls ?? 0) + 1 });
  }

  #charge({ cost_usd, usage }: EventOf<"model_call" | "delegation_ended">, dollars: number): void {
    this.spent += dollars;
    this.hasUnpricedCalls ||= cost_usd === null;
    for (const key of Object.keys(this.usage) as (keyof Usage)[]) this.usage[key] += usage[key];
  }
}

export function toToolCall(block: ContentBlockParam): ToolCall[] {
  return block.type === "tool_use" ? [{ call_id: block.id, tool: block.name, input: block.input }] : [];
}

/** Keeps the hash of each file as the agent last saw it up to date with one result. */
export function updateKnown(
  known: Map<string, string>,
  { file, moved, reverted }: Pick<ToolResult, "file" | "moved" | "reverted">,
): void {
  if (reverted) known.clear();
  if (file) known.set(file.path, file.hash);
  if (!moved) return;
  const { from, to } = moved;
  const below = (folder: string): [string, string][] =>
    [...known].filter(([path]) => `${path}/`.startsWith(`${folder}/`));
  const carried = below(from);
  for (const [path] of [...carried, ...(to ? below(to) : [])]) known.delete(path);
  if (to) for (const [path, hash] of carried) known.set(to + path.slice(from.length), hash);
}
