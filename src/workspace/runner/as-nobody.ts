// Confines commands where the runner is root on a kernel of its own, as in a microVM. Bubblewrap is not used, and
// neither are the user namespaces that it needs: root makes the other namespaces, and the command is another user.

import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import type { WorkTree } from "../git/work-tree.js";
import { rootLinks, TEMPORARY } from "../sandbox/bubblewrap.js";
import { type Confiner, GATEWAY_FOLDERS } from "../sandbox/policy.js";
import { quote } from "../toolchains/shell.js";

const NOBODY = "65534";
const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"];
/** Where the new root is put together. Only the command's own namespace sees what is mounted there. */
const STAGE = "/run/sixphase";

/**
 * Takes the steps, then "--", then the command. Each step is an argument of its own, since one holds only 128 KB.
 * Where the kernel refuses pivot_root, chroot alone will do, but then Chromium cannot make a sandbox of its own.
 * The shell stays as process 1, and when it ends the kernel kills whatever the command left.
 */
const SCRIPT = `set -e; theirs=$PATH; PATH=/usr/sbin:/usr/bin:/sbin:/bin
while [ "$1" != -- ]; do eval "$1"; shift; done; shift
cd ${STAGE}
if pivot_root . . 2>/dev/null; then umount --no-canonicalize --no-mtab --lazy .; fi
unshare --root=. --wd="$0" \\
  setpriv --reuid=${NOBODY} --regid=${NOBODY} --clear-groups --no-new-privs --inh-caps=-all --bounding-set=-all \\
  env -- "PATH=$theirs" "$@" && exit`;

type Step = string[];

/** The command gets an empty root, its own processes and its own loopback, and only what is mounted in. */
export const asNobody: Confiner = (argv, { cwd, readable, hidden, writable, readOnly, masked, network }) => {
  const steps: Step[] = [
    ...(network ? [] : [["ip", "link", "set", "lo", "up"]]),
    ...[...writable, ...readOnly.filter((path) => path.startsWith(GATEWAY_FOLDERS))].map(givingAway),
    empty("/", "0755"),
    ["mount", "-t", "proc", "-o", "X-mount.mkdir", "proc", staged("/proc")],
    ...devices(),
    ...TEMPORARY.map((path) => empty(path, "1777")),
    ...rootLinks().map(({ path, target }) => ["ln", "-s", target, staged(path)]),
    // Later mounts cover earlier ones.
    ...readable.flatMap((path) => bind(path, "ro")),
    ...hidden.map(cover),
    ...writable.flatMap((path) => bind(path, "rw")),
    ...readOnly.flatMap((path) => bind(path, "ro")),
    ...masked.map(cover),
  ];
  const namespaces = ["--mount", "--pid", "--ipc", ...(network ? [] : ["--net"])];
  const lines = steps.map((words) => words.map(quote).join(" "));
  return [
    "/usr/bin/unshare",
    ...namespaces,
    "--kill-child",
    "/bin/sh",
    "-c",
    SCRIPT,
    cwd,
    ...lines,
    "--",
    ...argv,
  ];
};

/** Makes the files that git has just written a command's, before its own git is given a copy of the index. */
export async function handOver(tree: WorkTree): Promise<void> {
  const [program = "", ...args] = givingAway(tree.root);
  await promisify(execFile)(program, args);
  // Git takes a new owner for a change, and would write each file again for the next command, which rebuilds it.
  const refresh = ["update-index", "-q", "--ignore-submodules", "--refresh"];
  await tree.git.text(refresh);
  for await (const { git } of tree.moduleParts()) await git.text(refresh);
}

/** No command is running meanwhile, and none can make a hard link to a file outside the mount. */
function givingAway(folder: string): Step {
  return [
    "find",
    folder,
    "-user",
    "0",
    "-exec",
    "chown",
    "--no-dereference",
    `${NOBODY}:${NOBODY}`,
    "{}",
    "+",
  ];
}

function devices(): Step[] {
  const links = { fd: "/proc/self/fd", stdin: "fd/0", stdout: "fd/1", stderr: "fd/2", ptmx: "pts/ptmx" };
  return [
    empty("/dev/shm", "1777"),
    ["mount", "-t", "devpts", "-o", "X-mount.mkdir,newinstance,ptmxmode=0666", "devpts", staged("/dev/pts")],
    ["touch", ...DEVICES.map((name) => staged(`/dev/${name}`))],
    ...DEVICES.map((name) => ["mount", "--bind", `/dev/${name}`, staged(`/dev/${name}`)]),
    ...Object.entries(links).map(([name, target]) => ["ln", "-s", target, staged(`/dev/${name}`)]),
  ];
}

function bind(path: string, access: "ro" | "rw"): Step[] {
  const mount = ["mount", "--rbind", "-o", access, path, staged(path)];
  if (statSync(path).isDirectory()) return [["mkdir", "-p", staged(path)], mount];
  // The file may be there already, inside a mount that cannot be written.
  const placeholder = ["sh", "-c", '[ -e "$1" ] || { mkdir -p "$2" && touch "$1"; }', "sh"];
  return [[...placeholder, staged(path), staged(dirname(path))], mount];
}

function cover(path: string): Step {
  return statSync(path).isDirectory()
    ? empty(path, "0755")
    : ["mount", "--bind", "-o", "ro,nodev", "/dev/null", staged(path)];
}

function empty(path: string, mode: string): Step {
  return ["mount", "-t", "tmpfs", "-o", `X-mount.mkdir,mode=${mode}`, "tmpfs", staged(path)];
}

function staged(path: string): string {
  return STAGE + path;
}
