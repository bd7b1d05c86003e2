import { mkdtempSync, readFileSync, rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const MEMORY = "/dev/shm";
const ROOM_NEEDED = 4 * 2 ** 30;

/** In a container it is usually small, and programs cannot run from it. */
function canUseMemory() {
  if (process.platform !== "linux") return false;
  const mount = readFileSync("/proc/mounts", "utf8")
    .split("\n")
    .findLast((line) => line.includes(` ${MEMORY} `));
  if (!mount || mount.includes("noexec")) return false;
  const { bavail, bsize } = statfsSync(MEMORY);
  return bavail * bsize > ROOM_NEEDED;
}

/** Gives the suite one temporary folder, in memory unless TMPDIR is set: no test gains from waiting for a disk. */
export default function setup() {
  const parent = !process.env.TMPDIR && canUseMemory() ? MEMORY : tmpdir();
  const folder = mkdtempSync(join(parent, "sixphase-"));
  process.env.TMPDIR = folder;
  return () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
