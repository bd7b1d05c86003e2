import { lstatSync, readlinkSync, statSync } from "node:fs";
import type { Confiner, SandboxPolicy } from "./policy.js";

/** On most systems these are symlinks into /usr, and programs name them. */
const ROOT_LINKS = ["/bin", "/sbin", "/lib", "/lib32", "/lib64"];

/** PostgreSQL and Chromium refuse to run as root, and in a sandbox root has no powers anyway. */
const isRoot = process.getuid?.() === 0;
const AS_NOBODY = ["--unshare-user", "--uid", "65534", "--gid", "65534"];

/** Empty folders that programs expect to write. Debian's PostgreSQL has its socket in the last. */
export const TEMPORARY = ["/tmp", "/var/tmp", "/var/run/postgresql"];

export function identityInside(): Record<string, string> {
  return isRoot ? { USER: "nobody", LOGNAME: "nobody" } : {};
}

/** Linux. The command gets an empty root, its own processes and its own loopback, and only what is mounted in. */
export const bubblewrap: Confiner = (argv, policy) => commandLine(argv, policy, ["--proc", "/proc"]);

/** A container covers parts of its /proc, and the kernel then refuses to mount a new one. */
export const bubblewrapInContainer: Confiner = (argv, policy) =>
  commandLine(argv, policy, ["--ro-bind", "/proc", "/proc"]);

function commandLine(argv: readonly string[], policy: SandboxPolicy, proc: readonly string[]): string[] {
  const { cwd, readable, hidden, writable, readOnly, masked, network } = policy;
  const cover = (path: string): string[] =>
    statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
  return [
    "bwrap",
    ...["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
    ...(network ? ["--share-net"] : []),
    ...(isRoot ? AS_NOBODY : []),
    ...[...proc, "--dev", "/dev"],
    ...TEMPORARY.flatMap((path) => ["--tmpfs", path]),
    ...rootLinks().flatMap(({ path, target }) => ["--symlink", target, path]),
    // Later mounts cover earlier ones.
    ...readable.flatMap((path) => ["--ro-bind", path, path]),
    ...hidden.flatMap(cover),
    ...writable.flatMap((path) => ["--bind", path, path]),
    ...readOnly.flatMap((path) => ["--ro-bind", path, path]),
    ...masked.flatMap(cover),
    ...["--remount-ro", "/", "--chdir", cwd, "--", ...argv],
  ];
}

/** The folders at the root that this machine has as symlinks, which an empty root needs too. */
export function rootLinks(): { path: string; target: string }[] {
  const links = ROOT_LINKS.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  return links.map((path) => ({ path, target: readlinkSync(path) }));
}
