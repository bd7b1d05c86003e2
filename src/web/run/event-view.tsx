import { diffWords } from "diff";
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { EventOf, RunEvent } from "../../runs/events.js";
import { Badge, type Tone } from "../parts/badge.js";
import { compact, dollars, duration } from "../parts/format.js";
import { LongText } from "../parts/text.js";
import { runLink } from "../state/address.js";
import { ProofView } from "./proof.js";
import { gistOf, ToolInput } from "./tool-input.js";

/** What an event says, or null if it has nothing to show. `siblings` are its iteration's events. */
export function viewOf(event: RunEvent, siblings: readonly RunEvent[], isOfTurn = false): JSX.Element | null {
  switch (event.type) {
    case "model_call":
      return event.thinking_summary ? <Thinking summary={event.thinking_summary} /> : null;
    case "thought": {
      if (event.refusal) return line("warn", "no plan", event.refusal);
      const earlier = siblings.findLast(({ type, seq }) => type === "thought" && seq < event.seq);
      return earlier?.type === "thought" ? (
        <Revision before={earlier.text} after={event.text} />
      ) : (
        <LongText kind="markdown" text={event.text || "No plan was written."} />
      );
    }
    case "critique":
      return <Critique {...event} />;
    case "reply":
      if (!event.text) return null;
      return event.final ? line("neutral", "answer", "", markdown(event.text)) : markdown(event.text);
    case "tool_call":
      return <p class="mono small">{`${event.tool} ${gistOf(event.input)}`}</p>;
    case "tool_result": {
      const call = siblings.findLast(
        (other) => other.type === "tool_call" && other.call_id === event.call_id,
      );
      return <ToolResult result={event} input={call?.type === "tool_call" ? call.input : {}} />;
    }
    case "message":
      return line("busy", "message", event.by && `from ${event.by}`, prose(event.text));
    case "note":
      return line(
        "neutral",
        "Sixphase told the agent",
        "",
        <>
          {prose(event.text)}
          {code(event.output)}
        </>,
      );
    case "instructions":
      return line("neutral", "instructions", event.path, prose(event.text));
    case "skill":
      return line(
        "neutral",
        event.by === "trigger" ? "skill triggered" : "skill loaded",
        event.name,
        prose(event.text),
      );
    case "notice":
      return line("warn", "notice", event.text);
    case "setup":
      return line(
        toneOf(event),
        event.cached ? "setup cached" : event.passed ? "setup finished" : "setup failed",
        event.command,
        code(event.output, "output"),
      );
    case "compaction": {
      const change = `about ${compact(event.tokens_before)} tokens to ${compact(event.tokens_after)}`;
      return line("neutral", `compaction (${event.strategy})`, change, markdown(event.summary));
    }
    case "retry": {
      // An outage can last for thousands of tries, and the latest says all that they do.
      const isAlike = (other: RunEvent): boolean => other.type === "retry" && other.reason === event.reason;
      if (siblings.findLast(isAlike) !== event) return null;
      const count = siblings.filter(isAlike).length;
      const text = `${event.reason}. Trying again in ${duration(event.wait_ms)}.`;
      return line("warn", count > 1 ? `${count} retries` : "retry", text);
    }
    case "stalled":
      return line("warn", "stalled", `${event.reason}.`);
    case "model_fallback":
      return line("warn", `fell back to ${event.model} on ${event.provider}`, event.reason);
    case "denied":
      return line("bad", `denied by the ${event.layer} layer`, event.reason);
    case "approval": {
      if (event.status === "pending")
        return line("warn", "asked a person", gistOf(event.input) || event.tool);
      const isApproved = event.status === "approved";
      const label = isApproved && event.tool === "ask_user" ? "answered" : event.status;
      return line(isApproved ? "good" : "bad", label, event.by && `by ${event.by}`, prose(event.answer));
    }
    case "conflict":
      return line("bad", "conflict", <a href={runLink(event.run_id)}>The change no longer applies.</a>);
    case "check":
      if (event.by === "agent") return null; // The tool's result says the same.
      return line(
        toneOf(event),
        event.passed ? "check passed" : "check failed",
        <code>{event.command}</code>,
      );
    case "baseline_started":
      return siblings.some(({ type }) => type === "baseline")
        ? null
        : line("neutral", "baseline", "Finding out what already fails.");
    case "baseline":
      return event.failing.length > 0
        ? line("warn", "baseline", "These fail before any change.", code(event.failing.join("\n")))
        : line("neutral", "baseline", "The checks pass before any change.");
    case "verification":
      if (event.proof)
        return (
          <>
            <ProofView proof={event.proof} />
            {!event.passed && code(event.output, "output")}
          </>
        );
      return line(
        toneOf(event),
        event.passed ? "verified" : "not verified",
        "by Sixphase",
        code(event.output, "output"),
      );
    case "validation":
      return event.problem
        ? line("bad", "rejected", "by the program", code(event.problem))
        : line("good", "accepted", "by the program");
    case "forked":
      if (isOfTurn)
        return line("neutral", "carried on here", <a href={runLink(event.run_id)}>The run before it</a>);
      return event.is_revision
        ? line("neutral", "revision starts here", <a href={runLink(event.run_id)}>The run before it</a>)
        : line("neutral", "forked here", <a href={runLink(event.run_id)}>The original run</a>);
    case "branch":
      return line("neutral", "branch taken in", <code>{event.tip.commit.slice(0, 7)}</code>);
    case "delegation":
      return line("busy", "delegated", <a href={runLink(event.run_id)}>The {event.workflow} run</a>);
    case "delegation_ended":
      return line("neutral", "delegation ended", `It cost ${dollars(event.cost_usd)}.`);
    case "fallback":
    case "profile":
    case "phase":
    case "conventions":
    case "context":
    case "resumed":
    case "thinking_dropped":
    case "checkpoint":
    case "finished":
      return null;
    default:
      event satisfies never; // A newer service may send more.
      return null;
  }
}

function Thinking({ summary }: { summary: string }): JSX.Element {
  return (
    <details>
      <summary class="small muted">Summary of the thinking</summary>
      {markdown(summary)}
    </details>
  );
}

function line(tone: Tone, label: string, text: ComponentChildren, more?: ComponentChildren): JSX.Element {
  return (
    <>
      <p class="prose">
        <Badge tone={tone}>{label}</Badge> {text}
      </p>
      {more}
    </>
  );
}

const toneOf = ({ passed }: { passed: boolean }): Tone => (passed ? "good" : "bad");
const prose = (text?: string): JSX.Element | null => (text ? <LongText kind="prose" text={text} /> : null);
const markdown = (text?: string): JSX.Element | null =>
  text ? <LongText kind="markdown" text={text} /> : null;
const code = (text?: string, kind: "code" | "output" = "code"): JSX.Element | null =>
  text?.trim() ? <LongText kind={kind} text={text} /> : null;

function Critique({ verdict, gaps, unreadable }: EventOf<"critique">): JSX.Element {
  if (unreadable) return line("warn", "unreadable", "The plan stands.");
  return line(
    verdict === "revise" ? "warn" : "good",
    verdict,
    gaps.length === 0 ? "No gaps found." : "",
    gaps.length > 0 && (
      <ul class="bullets prose">
        {gaps.map((gap) => (
          <li key={gap}>{gap}</li>
        ))}
      </ul>
    ),
  );
}

/** Beyond this the plan was rewritten, and marking each word would be slow and no help. */
const MOST_CHANGED_WORDS = 300;

function Revision({ before, after }: { before: string; after: string }): JSX.Element {
  const changes = useMemo(
    () => diffWords(before, after, { maxEditLength: MOST_CHANGED_WORDS }),
    [before, after],
  );
  if (!changes) return line("neutral", "rewritten after the critique", "", prose(after));
  const marked = changes.map(({ added, removed, value }) => {
    if (added) return <ins key={null}>{value}</ins>;
    return removed ? <del key={null}>{value}</del> : value;
  });
  return line("neutral", "revised after the critique", "", <p class="prose">{marked}</p>);
}

const RUNS_COMMANDS = new Set(["run_command", "run_script", "run_test_suite", "update_dependencies"]);

function ToolResult({ result, input }: { result: EventOf<"tool_result">; input: unknown }): JSX.Element {
  const [showsInput, setShowsInput] = useState(false);
  return (
    <div class="call">
      <button
        type="button"
        class="disclosure"
        aria-expanded={showsInput}
        onClick={() => setShowsInput(!showsInput)}
      >
        <strong class="mono">{result.tool}</strong>
        <span class="mono grow clipped">{gistOf(input)}</span>
        {result.is_error && <Badge tone="bad">error</Badge>}
        {result.duration_ms !== undefined && <span class="figure muted">{duration(result.duration_ms)}</span>}
      </button>
      {showsInput && <ToolInput input={input} />}
      {code(result.output, RUNS_COMMANDS.has(result.tool) ? "output" : "code")}
    </div>
  );
}
