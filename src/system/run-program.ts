import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { kill, killTagged } from "./processes.js";

export interface CommandOptions {
  cwd: string;
  env: Record<string, string>;
  timeoutMs: number;
  input?: string;
  signal: AbortSignal;
}

export interface CommandResult {
  /** Null if the command was killed. */
  exitCode: number | null;
  timedOut: boolean;
  /** Standard output and error, interleaved. */
  output: string;
}

const KEPT_AT_EACH_END = 512 * 1024;

// The subshell waits on a pipe from this process. If we die, even by SIGKILL, the pipe closes and
// the subshell kills the whole group.
const SUPERVISOR = '(read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 2>&1 3<&-';

/** Runs a program. However it ends, nothing that it started is left running. */
export async function runProgram(argv: readonly string[], options: CommandOptions): Promise<CommandResult> {
  const { cwd, env, timeoutMs, input, signal } = options;
  signal.throwIfAborted();
  const id = randomUUID();
  const child = spawn("/bin/sh", ["-c", SUPERVISOR, "sh", ...argv], {
    cwd,
    env: { ...env, SIXPHASE_COMMAND: id },
    detached: true,
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "ignore", "pipe"],
  });
  child.stdin?.on("error", () => {}).end(input); // A program need not read its input.
  const output = new BoundedOutput();
  child.stdout?.on("data", (chunk: Buffer) => output.add(chunk));
  const drained = new Promise((resolve) => child.once("close", resolve));

  const endTree = (): void => {
    if (child.pid) kill(-child.pid);
    killTagged(`SIXPHASE_COMMAND=${id}`);
  };
  let timedOut = false;
  const timer = setTimeout(() => {
    timedOut = true;
    endTree();
  }, timeoutMs);
  signal.addEventListener("abort", endTree);

  try {
    const [exitCode] = (await once(child, "exit")) as [number | null];
    endTree();
    // A process that shed both its group and its environment could hold the pipe open for ever.
    await Promise.race([drained, sleep(2000, undefined, { ref: false })]);
    signal.throwIfAborted();
    return { exitCode, timedOut, output: output.text() };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", endTree);
    for (const stream of child.stdio) stream?.destroy();
  }
}

export function describeExit({ exitCode, timedOut }: CommandResult): string {
  if (timedOut) return "timed out and was killed";
  return exitCode === null ? "was killed" : `exited with code ${exitCode}`;
}

/** Keeps the head and the tail of a stream of any length. */
class BoundedOutput {
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  #headSize = 0;
  #tailSize = 0;
  #dropped = 0;

  add(chunk: Buffer): void {
    if (this.#headSize < KEPT_AT_EACH_END) {
      this.#head.push(chunk);
      this.#headSize += chunk.length;
      return;
    }
    this.#tail.push(chunk);
    this.#tailSize += chunk.length;
    while (this.#tailSize > KEPT_AT_EACH_END) {
      const size = this.#tail.shift()?.length ?? 0;
      this.#tailSize -= size;
      this.#dropped += size;
    }
  }

  text(): string {
    const gap = Buffer.from(
      this.#dropped > 0 ? `\n[… ${this.#dropped} bytes of output were not kept …]\n` : "",
    );
    return stripVTControlCharacters(Buffer.concat([...this.#head, gap, ...this.#tail]).toString()).trimEnd();
  }
}
