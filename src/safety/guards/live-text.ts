import type { Secrets } from "./secrets.js";

/**
 * Redacts text that arrives in pieces. A secret can straddle two, so text is passed on a whole word
 * at a time, judged with the line that it is in. Nothing more is passed on once a key block starts.
 */
export class LiveText {
  #line = "";
  #passed = 0;
  #isStopped = false;

  constructor(
    private readonly secrets: Secrets,
    private readonly pass: (text: string) => void,
  ) {}

  add(piece: string): void {
    this.#line += piece;
    let end = this.#line.length;
    while (end > this.#passed && !/\s/.test(this.#line.charAt(end - 1))) end--;
    this.#passUpTo(end);
  }

  end(): void {
    this.#passUpTo(this.#line.length);
  }

  #passUpTo(end: number): void {
    this.#isStopped ||= this.#line.includes("-----BEGIN");
    if (this.#isStopped || end <= this.#passed) return;
    const before = this.secrets.redact(this.#line.slice(0, this.#passed));
    this.pass(this.secrets.redact(this.#line.slice(0, end)).slice(before.length));

    const keepFrom = Math.max(this.#line.lastIndexOf("\n", end - 1) + 1, end - 200);
    this.#line = this.#line.slice(keepFrom);
    this.#passed = end - keepFrom;
  }
}
