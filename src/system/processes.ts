import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { hasCode } from "../errors.js";

const hasProcfs = process.platform === "linux";

/** Names a live process in a way that a later process with the same pid will not match. */
export function processIdentity(pid: number): string | undefined {
  const started = hasProcfs ? startFromProcfs(pid) : startFromPs(pid);
  return started && `${pid}@${started.replace(/\W+/g, "-")}`;
}

/** When in doubt, yes: a lock taken from a live holder would give a run two owners. */
export function isAlive(identity: string): boolean {
  try {
    return processIdentity(Number.parseInt(identity, 10)) === identity;
  } catch {
    return true;
  }
}

/** Kills a process, or with a negative id a process group, unless it has already gone. */
export function kill(id: number): void {
  attempt(() => process.kill(id, "SIGKILL"));
}

/**
 * Kills every process that inherited the environment entry `tag`. That reaches daemons which left
 * their process group, and the children of a host that crashed.
 */
export function killTagged(tag: string): void {
  // A process can fork between the scan and the kill, so look again until none is left.
  for (let round = 0; round < 20; round++) {
    const pids = findTagged(tag);
    if (pids.length === 0) return;
    pids.forEach(kill);
  }
}

function findTagged(tag: string): number[] {
  if (!hasProcfs) {
    return (ps("-axEww", "-o", "pid=,command=") ?? "")
      .split("\n")
      .filter((line) => `${line} `.includes(` ${tag} `))
      .map((line) => Number.parseInt(line, 10));
  }
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && readProc(`${name}/environ`)?.split("\0").includes(tag))
    .map(Number);
}

function startFromProcfs(pid: number): string | undefined {
  const stat = readProc(`${pid}/stat`);
  // The second field is the command's name in brackets, and may hold spaces.
  const [state, ...fields] = stat?.slice(stat.lastIndexOf(")") + 2).split(" ") ?? [];
  if (state === undefined || state === "Z") return undefined;
  return `${fields[18]}.${readProc("sys/kernel/random/boot_id")?.slice(0, 8)}`;
}

function startFromPs(pid: number): string | undefined {
  return ps("-o", "state=,lstart=", "-p", String(pid))?.match(/^\s*[^Z\s]\S*\s+(.+\S)/)?.[1];
}

function readProc(path: string): string | undefined {
  return attempt(() => readFileSync(`/proc/${path}`, "utf8"));
}

function ps(...args: string[]): string | undefined {
  const env = { LC_ALL: "C", TZ: "UTC" };
  return attempt(() => execFileSync("/bin/ps", args, { encoding: "utf8", env, maxBuffer: 2 ** 26 }));
}

/** Other processes come and go, so any question about one can fail. Our own shortages are no answer. */
function attempt<T>(question: () => T): T | undefined {
  try {
    return question();
  } catch (error) {
    if (hasCode(error, "EMFILE", "ENFILE", "ENOMEM", "EAGAIN")) throw error;
    return undefined;
  }
}
