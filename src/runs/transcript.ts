import type { ContentBlockParam, Tool } from "@anthropic-ai/sdk/resources/messages";
import type { ThinkingLevel } from "../config/variants.js";
import { BYTES_PER_TOKEN } from "../models/cost.js";
import { fitInRequest, type Image, imageTokens } from "../models/image.js";
import { imagesOf, showAttachment } from "./attachments.js";
import { CallIds } from "./call-ids.js";
import type { Compaction, EventOf, RunEvent } from "./events.js";
import { showGuidance, shownTools, showSkills } from "./guidance.js";
import { tagged } from "./markup.js";
import { hasRepository } from "./no-repository.js";
import { atMost } from "./proof.js";
import type { RunSpec } from "./spec.js";

/** One content block of the conversation. */
export interface Turn {
  role: "user" | "assistant";
  block: ContentBlockParam;
  /** Shown after the block's text. */
  image?: Image;
  /** For a thinking block, the model that wrote it. No other can read it. */
  thinker?: string;
  iteration: number;
  /** Compaction never removes the person's own words, or instructions and skills. */
  pinned?: "words" | "guidance";
}

type LoopPhase = "thinking" | "action";

const STALE_OUTPUT = "[Removed to save space. Repeat the call if you need it.]";
const NO_ROOM = "It is not shown, because there are too many images at once. Read it again if you need it.";
const WORTH_TRIMMING = 400;
/** Models can count the same text differently, by up to about a third. */
const OTHER_TOKENIZER = 1.5;

/**
 * The conversation that the thinking and action calls share. Between compactions it only grows,
 * which keeps the prompt cache warm and the model's thinking blocks valid.
 */
export class Transcript {
  tools: Tool[];
  turns: Turn[] = [];
  readonly callIds = new CallIds();
  /** How many turns each phase last sent, and so where its cached prefix ends. */
  sent: Partial<Record<LoopPhase, number>> = {};

  /** The API's last count, what is known to bound it, and the bytes appended since. */
  #counted = 0;
  #bound = 0;
  #appended: number;
  #countedBy: string | undefined;
  /** For each model, the most that its thinking blocks can add to a request. */
  readonly #thinkingTokens = new Map<string, number>();
  /** The level of the plan that was asked for, until the next phase but the critique begins. */
  #planned: ThinkingLevel | undefined;

  constructor(private readonly spec: RunSpec) {
    this.tools = spec.tools;
    this.#appended = this.#prefixBytes();
    this.#push({ role: "user", block: text(spec.opening), iteration: 0, pinned: "words" });
    for (const attachment of spec.attachments ?? []) {
      const block = text(showAttachment(attachment));
      this.#push({ role: "user", block, image: attachment.image, iteration: 0, pinned: "words" });
    }
  }

  /** The likely size of the next request. */
  get tokens(): number {
    return this.#counted + Math.ceil(this.#appended / BYTES_PER_TOKEN);
  }

  /** A size that the next request to a model cannot exceed, since no token is shorter than a byte. */
  tokensAtMostFor(model: string): number {
    if ((this.#countedBy ?? model) === model) return this.#tokensAtMost;
    // The last count left out this model's thinking blocks.
    return Math.ceil(this.#bound * OTHER_TOKENIZER) + this.#appended + (this.#thinkingTokens.get(model) ?? 0);
  }

  get #tokensAtMost(): number {
    return this.#bound + this.#appended;
  }

  /** `content` is the model's reply as it must be sent back, for a `reply` event. */
  apply(event: RunEvent, content: readonly ContentBlockParam[] = []): void {
    const { iteration } = event;
    const { cues } = this.spec.prompts;
    const tell = (words: string): void =>
      this.#push({ role: "user", block: text(tagged("sixphase", words)), iteration });
    const show = (output: string): void =>
      this.#push({ role: "user", block: text(tagged("tool_output", output)), iteration });

    switch (event.type) {
      case "message":
        this.#push({
          role: "user",
          block: text(tagged("user_message", event.text)),
          iteration,
          pinned: "words",
        });
        break;
      case "conventions":
        if (!event.inherited) this.#adopt(event);
        break;
      case "instructions":
      case "skill": {
        const block = text(`${tagged("sixphase", cues[event.type])}\n${showGuidance(event)}`);
        this.#push({ role: "user", block, iteration, pinned: "guidance" });
        break;
      }
      case "context":
        if (!event.inherited) tell(hasRepository(this.spec) ? cues.single_shot : cues.single_shot_answer);
        if (event.text) this.#push({ role: "user", block: text(event.text), iteration });
        break;
      case "note":
        tell(event.text);
        if (event.output !== undefined) show(event.output);
        break;
      case "phase": {
        const level = event.level ?? this.spec.thinking_level;
        if (event.phase === "thinking") tell(cues[PLAN_CUES[level]]);
        if (event.phase === "action" && this.#planned) tell(cues.act);
        if (event.phase !== "critique") this.#planned = event.phase === "thinking" ? level : undefined;
        break;
      }
      case "thought":
        if (event.text) this.#push({ role: "assistant", block: text(event.text), iteration });
        if (event.refusal) this.#withdrawCue();
        break;
      case "critique":
        if (event.verdict === "revise" || event.gaps.length > 0) {
          const lead = event.verdict === "revise" ? cues.revise : cues.remarks;
          tell([lead, ...event.gaps.map((gap) => `- ${gap}`)].join("\n"));
        }
        break;
      case "reply":
        for (const block of this.callIds.admit(content)) {
          const thinker = isThinking(block) ? (this.#countedBy ?? this.spec.models.action.id) : undefined;
          this.#push({ role: "assistant", block, thinker, iteration });
        }
        break;
      case "tool_result": {
        const image = event.image && this.#makeRoomFor(event.image, iteration) ? event.image : undefined;
        const shown = event.image && !image ? `${event.output}\n${NO_ROOM}` : event.output;
        const output = tagged("tool_output", shown, { iteration });
        const tool_use_id = this.callIds.answered() ?? event.call_id;
        const block = { type: "tool_result", tool_use_id, content: output } as const;
        // The API wants a reply's results before anything else, such as a skill that one of its calls loaded.
        const last = this.turns.findLastIndex(
          (turn) => turn.role === "assistant" || turn.block.type === "tool_result",
        );
        this.#push(
          { role: "user", block: event.is_error ? { ...block, is_error: true } : block, image, iteration },
          last + 1,
        );
        break;
      }
      case "baseline":
        if (event.failing.length === 0) break;
        tell(cues.baseline);
        show(atMost(FAILING_TESTS_SHOWN, event.failing).join("\n"));
        break;
      case "verification":
        if (event.passed && !event.cue) break;
        tell(cues[event.cue ?? "checks_failed"]);
        if (event.output !== undefined) show(event.output);
        break;
      case "validation":
        if (event.problem === undefined) break;
        tell(cues.rejected_answer);
        show(event.problem);
        break;
      case "model_call":
        if (event.phase === "thinking" || event.phase === "action") this.#count(event.phase, event);
        break;
      case "compaction":
        this.#bound = this.#tokensAtMost + Buffer.byteLength(event.summary ?? "");
        this.#counted = event.tokens_after;
        this.#appended = 0;
        this.#rewrite(this.compacted(event));
        break;
      case "forked":
        // The counts so far were made with the earlier run's system prompt and tools.
        this.#bound += this.#prefixBytes();
        this.#planned = undefined;
        this.#rewrite(this.turns);
        tell(event.is_revision ? cues.revising : cues.forked);
        break;
      case "thinking_dropped":
        this.#rewrite(this.turns);
        break;
      case "notice":
      case "setup":
      case "fallback":
      case "profile":
      case "delegation":
      case "delegation_ended":
      case "model_fallback":
      case "retry":
      case "stalled":
      case "resumed":
      case "tool_call":
      case "denied":
      case "approval":
      case "conflict":
      case "branch":
      case "checkpoint":
      case "check":
      case "finished":
      case "baseline_started":
        break;
      default:
        event satisfies never;
    }
  }

  /** The turns as a compaction would leave them. It cuts between iterations, so it splits no tool pair. */
  compacted({ strategy, kept_from, summary }: Compaction): Turn[] {
    const older = this.turns.filter((turn) => turn.iteration < kept_from);
    const recent = this.turns.slice(older.length);
    if (strategy === "trim") return [...older.map(withoutStaleOutput), ...recent];

    const notes = text(tagged("sixphase", `${this.spec.prompts.cues.compacted}\n\n${summary}`));
    const replacement: Turn = { role: "user", block: notes, iteration: kept_from - 1 };
    return [...older.filter((turn) => turn.pinned), replacement, ...recent];
  }

  /** The likely size of a request made of other turns, at the density that the API has measured. */
  tokensWith(turns: readonly Turn[]): number {
    const bytes = (some: readonly Turn[]): number =>
      some.reduce((sum, turn) => sum + sizeOf(turn), this.#prefixBytes());
    return Math.ceil((this.tokens * bytes(turns)) / bytes(this.turns));
  }

  #adopt(found: EventOf<"conventions">): void {
    const before = this.#prefixBytes();
    this.tools = shownTools(this.spec, found);
    this.#appended += Math.max(0, this.#prefixBytes() - before);
    if (found.skills.length === 0) return;
    const block = text(`${tagged("sixphase", this.spec.prompts.cues.skills)}\n${showSkills(found)}`);
    // Beside the task, even in a fork, whose own list takes the place of the earlier run's.
    this.#push({ role: "user", block, iteration: 0, pinned: "guidance" }, 1);
  }

  /** Drops the oldest images that the model has seen. That empties the cache, so it drops enough to last a while. */
  #makeRoomFor(image: Image, iteration: number): boolean {
    const attached = imagesOf(this.spec.attachments);
    const read = this.turns.filter((turn) => turn.image && !turn.pinned);
    const fits = (from: number, share?: number): boolean => {
      const images = [...read.slice(from).flatMap((turn) => turn.image ?? []), image];
      return fitInRequest(attached, images, this.spec.workflow.context_budget, share);
    };
    if (fits(0)) return true;
    let count = 0;
    while ((read[count]?.iteration ?? iteration) < iteration && !fits(count, 0.5)) count++;
    const dropped = read.slice(0, count);
    if (count > 0) {
      const turns = this.turns.map((turn) => (dropped.includes(turn) ? withoutStaleOutput(turn) : turn));
      this.#bound = this.#tokensAtMost;
      this.#counted = this.tokensWith(turns);
      this.#appended = 0;
      this.#rewrite(turns);
    }
    return fits(count);
  }

  #push(turn: Turn, position: number = this.turns.length): void {
    this.turns.splice(position, 0, turn);
    this.#appended += sizeOf(turn);
  }

  /** What the API refused once, it would refuse in every later request. */
  #withdrawCue(): void {
    const { cues } = this.spec.prompts;
    const cue = tagged("sixphase", cues[PLAN_CUES[this.#planned ?? this.spec.thinking_level]]);
    const index = this.turns.findLastIndex(({ block }) => block.type === "text" && block.text === cue);
    if (index >= 0) this.turns.splice(index, 1);
    this.#planned = undefined;
  }

  #count(phase: LoopPhase, { model, usage }: EventOf<"model_call">): void {
    const input = usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
    this.#countedBy = model;
    if (input === 0) return;
    this.sent[phase] = this.turns.length;
    this.#counted = input;
    // Thinking that the reply only summarised comes back as input at its full length.
    this.#bound = input + usage.output_tokens;
    this.#appended = 0;
    if (phase === "action")
      this.#thinkingTokens.set(model, (this.#thinkingTokens.get(model) ?? 0) + usage.output_tokens);
  }

  /** A thinking block is bound to all that came before it, so none survives a change to the past. */
  #rewrite(turns: readonly Turn[]): void {
    this.turns = turns.filter((turn) => !isThinking(turn.block));
    this.sent = {};
    this.#thinkingTokens.clear();
  }

  #prefixBytes(): number {
    return Buffer.byteLength(this.spec.prompts.system + JSON.stringify(this.tools));
  }
}

const FAILING_TESTS_SHOWN = 50;
const PLAN_CUES = {
  off: "plan_min",
  min: "plan_min",
  low: "plan_low",
  med: "plan_full",
  high: "plan_full",
} as const;

export function isThinking(block: { type: string }): boolean {
  return block.type === "thinking" || block.type === "redacted_thinking";
}

function withoutStaleOutput(turn: Turn): Turn {
  if (turn.block.type !== "tool_result" || (!turn.image && sizeOf(turn) < WORTH_TRIMMING)) return turn;
  return { ...turn, image: undefined, block: { ...turn.block, content: STALE_OUTPUT } };
}

/** An image counts as the text that would have as many tokens. */
function sizeOf({ block, image }: Turn): number {
  return Buffer.byteLength(JSON.stringify(block)) + (image ? imageTokens(image) * BYTES_PER_TOKEN : 0);
}

function text(words: string): ContentBlockParam {
  return { type: "text", text: words };
}
