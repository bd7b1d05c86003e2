// Which remarks are orders, and what each asks for.

import { clip } from "../../text.js";
import {
  COMMAND,
  type Comment,
  type Labelling,
  type Person,
  type Remark,
  type Review,
} from "../../workspace/forges/topics.js";
import { describePlace, wordsAbout } from "../revisions/comments.js";
import { isOwn } from "./posts.js";
import type { Watch } from "./watch.js";

export type Command =
  | { verb: "approve" | "deny"; text: string }
  | { verb: "cancel" | "update" }
  /** `text` may be empty. */
  | { verb: "work"; text: string };

export type Order = Labelling | Review | (Comment & { command: Command });

// A verb counts only by itself, or with a reason set apart, since "deny access" and "cancel the old timer" are work.
const DECISION = /^(approve|deny)(?:$|[ \t]*[:,.!\r\n]\s*)/i;
const LONE_VERB = /^(cancel|update)[.!]?$/i;

const LONGEST_DISCUSSION = 15_000;

/** What a round has read of a topic. */
export class Reading {
  readonly #writers = new Map<string, Promise<boolean>>();

  private constructor(
    private readonly watch: Watch,
    readonly remarks: readonly Remark[],
  ) {}

  static async of(watch: Watch): Promise<Reading> {
    const remarks = await watch.forge.remarks(watch.topic);
    return new Reading(
      watch,
      remarks.filter((remark) => !isOwn(watch, remark)),
    );
  }

  mayWrite(person: Person): Promise<boolean> {
    const answer = this.#writers.get(person.id) ?? this.watch.forge.mayWrite(person);
    this.#writers.set(person.id, answer);
    return answer;
  }

  /** Oldest first. One from someone without write access is done with for good, and gets no answer. */
  async orders(): Promise<Order[]> {
    const { state, since } = this.watch;
    const fresh = this.remarks.filter(({ id, at }) => !state.done.includes(id) && Date.parse(at) >= since);
    const orders: Order[] = [];
    for (const order of fresh.flatMap(asOrder))
      if (await this.mayWrite(order.by)) orders.push(order);
      else state.done.push(order.id);
    return orders;
  }

  /** The comments that no agent has been shown, apart from `taken`, and each with its author's name. */
  discussion(taken: readonly Remark[]): string {
    const { shown_until, done } = this.watch.state;
    const isNew = ({ id, at }: Remark): boolean =>
      at > shown_until && !done.includes(id) && !taken.some((one) => one.id === id);
    const comments = this.remarks.flatMap((remark) =>
      remark.kind === "comment" && isNew(remark)
        ? `${remark.by.name} wrote${remark.place ? ` about ${describePlace(remark.place)}` : ""}:\n${remark.text}`
        : [],
    );
    return clip(comments.join("\n\n"), LONGEST_DISCUSSION);
  }
}

export function commandIn(text: string): Command {
  const rest = text.replace(COMMAND, "").trim();
  const decision = DECISION.exec(rest);
  if (decision)
    return { verb: decision[1]?.toLowerCase() as "approve" | "deny", text: rest.slice(decision[0].length) };
  const verb = LONE_VERB.exec(rest)?.[1]?.toLowerCase() as "cancel" | "update" | undefined;
  return verb ? { verb } : { verb: "work", text: rest };
}

/** A comment's words for an agent: without the command, and with the line that they are about. */
export function wordsOf(comment: Comment): string {
  const text = comment.text.replace(COMMAND, "").trim();
  return comment.place && text ? wordsAbout(comment.place, text) : text;
}

export function nameOf({ listing }: Watch, { name }: Pick<Person, "name">): string {
  return `${listing.provider}:${name}`;
}

function asOrder(remark: Remark): Order | [] {
  if (remark.kind !== "comment") return remark;
  return COMMAND.test(remark.text) ? { ...remark, command: commandIn(remark.text) } : [];
}
