import type { Delta, EventOf, RunEvent } from "../../runs/events.js";
import { describePending } from "../../runs/pending.js";
import { atMost, describeFailures, isVerified } from "../../runs/proof.js";
import { dollars, firstLine } from "../../text.js";
import { paint, plain, type Style } from "./terminal.js";

interface Line {
  label: string;
  style: Style;
  text: string;
}

const OUTPUT_LINES_SHOWN = 4;

/** Shows a run as it goes. A terminal gets colour, streamed thoughts and a status line, and a pipe gets plain lines. */
export class ProgressView {
  #cost: number | null = 0;
  #phase = "starting";
  #iteration = 0;
  #streamed = "";
  #isAsking = false;

  constructor(private readonly out: NodeJS.WriteStream) {}

  show(event: RunEvent | Delta): void {
    if (event.type === "delta") {
      this.#streamed = (this.#streamed + event.text).slice(-500);
    } else {
      this.#streamed = "";
      this.#iteration = event.iteration;
      if (event.type === "phase") this.#phase = event.phase;
      if (event.type === "model_call") {
        this.#cost = this.#cost === null || event.cost_usd === null ? null : this.#cost + event.cost_usd;
      }
      const line = describe(event);
      if (line) this.#print(line);
    }
    if (event.type === "approval") this.#isAsking = event.status === "pending";
    if (event.type === "finished" || this.#isAsking) this.clearStatus();
    else this.#showStatus();
  }

  showTurnAfter({ run_id, iteration }: EventOf<"forked">): void {
    this.#iteration = iteration;
    this.#print({ label: "Next turn", style: "bold", text: `after run ${run_id}` });
  }

  clearStatus(): void {
    if (this.out.isTTY) this.out.write("\r\x1b[K");
  }

  #print({ label, style, text }: Line): void {
    this.clearStatus();
    // Continuation lines are indented, so that no text can pass for a line of ours.
    const body = plain(text).trim().replaceAll("\n", "\n    ");
    this.out.write(
      `${paint(this.out, "dim", this.#position)} ${paint(this.out, style, `${label}:`)} ${body}\n`,
    );
  }

  #showStatus(): void {
    if (!this.out.isTTY) return;
    const room = Math.max(0, (this.out.columns || 80) - this.#position.length - 4);
    // Some characters are two columns wide, and a status line that wrapped could not be erased.
    const text = plain(this.#streamed).replace(/\s+/g, " ");
    const fits = /^[ -~]*$/.test(text) ? room : Math.floor(room / 2);
    this.out.write(
      `\r\x1b[K${paint(this.out, "dim", `${this.#position} … ${text.slice(Math.max(0, text.length - fits))}`)}`,
    );
  }

  get #position(): string {
    return `[${this.#iteration} ${this.#phase} ${dollars(this.#cost)}]`;
  }
}

function describe(event: RunEvent): Line | undefined {
  const line = (label: string, style: Style, text: string): Line => ({ label, style, text });
  switch (event.type) {
    case "notice":
      return line("Notice", "yellow", event.text);
    case "instructions":
      return line("Instructions", "dim", event.path);
    case "skill":
      return line("Skill", "dim", event.name);
    case "forked":
      return line(
        event.is_revision ? "Revision" : "Fork",
        "bold",
        `carrying on from iteration ${event.iteration} of run ${event.run_id}`,
      );
    case "delegation":
      return line("Delegated", "bold", `to ${event.workflow}, as run ${event.run_id}`);
    case "setup":
      return line(
        "Setup",
        event.passed ? "green" : "red",
        `${event.command} ${event.cached ? "was in the cache" : event.passed ? "finished" : "failed"}`,
      );
    case "message":
      return line("Message", "bold", event.by ? `${event.text}\n(from ${event.by})` : event.text);
    case "note":
      return line("Sixphase", "yellow", `${event.text}\n${preview(event.output ?? "")}`);
    case "compaction":
      return line(
        "Compaction",
        "dim",
        `about ${event.tokens_before} tokens to ${event.tokens_after} (${event.strategy})`,
      );
    case "retry":
      return line(
        "Waiting",
        "yellow",
        `${event.reason}. Trying again in ${Math.ceil(event.wait_ms / 1000)} s.`,
      );
    case "stalled":
      return line("Waiting", "yellow", `${event.reason}.`);
    case "model_fallback":
      return line("Fallback", "yellow", `to ${event.model} on ${event.provider}. ${event.reason}`);
    case "thought":
      return event.refusal ? line("No plan", "yellow", event.refusal) : line("Thought", "cyan", event.text);
    case "critique":
      return line(
        "Critique",
        "magenta",
        [event.unreadable ? "unreadable, so the plan stands" : event.verdict, ...event.gaps].join("\n- "),
      );
    case "reply":
      return event.text ? line(event.final ? "Final Answer" : "Agent", "bold", event.text) : undefined;
    case "tool_call":
      return line("Action", "bold", `${event.tool} ${firstLine(JSON.stringify(event.input), 160)}`);
    case "tool_result":
      return line("Observation", event.is_error ? "red" : "dim", preview(event.output));
    case "approval":
      if (event.status !== "pending")
        return line(
          "Approval",
          "yellow",
          `${event.status}${event.by ? ` by ${event.by}` : ""}${event.answer ? `: ${event.answer}` : ""}`,
        );
      return line(
        event.tool === "ask_user" ? "Question" : "Approval needed",
        "yellow",
        describePending(event),
      );
    case "denied":
      return event.call_id ? undefined : line("Denied", "red", event.reason);
    case "check":
      if (event.by === "agent") return undefined;
      return line(
        "Check",
        event.passed ? "green" : "red",
        `${event.command} ${event.passed ? "passed" : "failed"}`,
      );
    case "baseline_started":
      return line("Baseline", "dim", "finding out what already fails");
    case "baseline":
      return event.failing.length > 0
        ? line(
            "Baseline",
            "yellow",
            ["these fail before any change", ...atMost(OUTPUT_LINES_SHOWN, event.failing)].join("\n"),
          )
        : line("Baseline", "dim", "the checks pass before any change");
    case "verification": {
      const { proof, cue } = event;
      if (!proof) return undefined;
      const failures = preview(describeFailures(proof.failures));
      return line(
        "Proof",
        isVerified(proof) ? "green" : "red",
        `${proof.grade}${cue ? ", so it goes back to the agent" : ""}\n${failures}`,
      );
    }
    case "validation":
      return event.problem
        ? line("Answer", "red", `the program rejects it\n${preview(event.problem)}`)
        : line("Answer", "green", "the program accepts it");
    case "fallback":
    case "profile":
    case "phase":
    case "delegation_ended":
    case "conventions":
    case "context":
    case "model_call":
    case "resumed":
    case "thinking_dropped":
    case "conflict":
    case "branch":
    case "checkpoint":
    case "finished":
      return undefined;
    default:
      event satisfies never; // A newer service may send more.
      return undefined;
  }
}

function preview(output: string): string {
  const lines = output.split("\n").filter((line) => line.trim());
  const more = lines.length > OUTPUT_LINES_SHOWN ? [`… ${lines.length - OUTPUT_LINES_SHOWN} more lines`] : [];
  return [...lines.slice(0, OUTPUT_LINES_SHOWN).map((line) => firstLine(line, 200)), ...more].join("\n");
}
