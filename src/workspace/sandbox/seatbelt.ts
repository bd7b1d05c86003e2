import { dirname } from "node:path";
import type { Confiner } from "./policy.js";

/** What ordinary programs ask of the system. The keychain and Launch Services are left out on purpose. */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-shm ipc-posix-sem pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.bsd.dirhelper"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))`;

// macOS has no private loopback, so a command that may listen on it can also reach what else does.
const loopback = (
  port: number | "*",
): string => `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:${port}"))`;

const NETWORK = `(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))`;

/** macOS. The last rule that matches decides. Paths go in as parameters, so none can be read as a rule. */
export const seatbelt: Confiner = (argv, policy) => {
  const { readable, hidden, writable, readOnly, masked, network, onlyPort = "*" } = policy;
  const parameters: string[] = [];
  const rule = (effect: string, paths: readonly string[], filter = "subpath"): string[] =>
    paths.map((path) => `(${effect} (${filter} (param "P${parameters.push(path) - 1}")))`);
  const profile = [
    BASE,
    network ? NETWORK : loopback(onlyPort),
    ...rule("allow file-read*", readable),
    ...rule("deny file-read-data", hidden),
    ...rule("allow file-read* file-read-data file-write*", writable),
    // Using a Unix socket is a network operation, so this lets a command have its own and no others.
    ...rule("allow network-bind network-inbound network-outbound", writable),
    ...rule("allow file-read* file-read-data", readOnly),
    ...rule("deny file-write*", [...readOnly, ...masked]),
    ...rule("deny file-read-data", masked),
    // Rules go by path, so renaming a folder would uncover what is in it.
    ...rule("deny file-write-unlink", [...new Set(masked.flatMap(foldersAbove))], "literal"),
  ].join("\n");
  return [
    "/usr/bin/sandbox-exec",
    ...parameters.flatMap((path, index) => ["-D", `P${index}=${path}`]),
    "-p",
    profile,
    ...argv,
  ];
};

function foldersAbove(path: string): string[] {
  return dirname(path) === "/" ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}
