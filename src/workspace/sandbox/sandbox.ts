// `@anthropic-ai/sandbox-runtime` does this job too, but needs Node 22.

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { type Settings, usesSessions } from "../../config/settings.js";
import { packageRoot } from "../../package.js";
import { isInside } from "../git/location.js";
import { bubblewrap, identityInside } from "./bubblewrap.js";
import type { Confiner, SandboxPolicy } from "./policy.js";
import { seatbelt } from "./seatbelt.js";
import { findToolchains, outermost, realPaths, type Toolchains, userHome } from "./toolchains.js";

export interface Confinement extends Omit<SandboxPolicy, "readable" | "hidden"> {
  alsoReadable: string[];
  alsoHidden: string[];
}

export type Confine = (argv: readonly string[], confinement: Confinement) => string[];

export interface Sandbox {
  /** Set if commands would run unconfined though nobody chose that. It says what to install. */
  missing?: string;
  /** Set if commands may not run at all. It says what to set. */
  refusal?: string;
  /** Absent if commands run unconfined, or on another machine. */
  confine?: Confine;
  /** What toolchains need to be told when HOME is not the user's. */
  variables: Record<string, string>;
}

/** Secrets that sit inside folders which commands need. A service that runs as root could read them. */
const SYSTEM_SECRETS = [
  "/etc/shadow",
  "/etc/shadow-",
  "/etc/gshadow",
  "/etc/gshadow-",
  "/etc/ssh",
  "/etc/ssl/private",
  "/etc/sudoers.d",
  "/etc/apt/auth.conf.d",
  "/Library/Keychains",
];

const ADVICE = "Or set SIXPHASE_SANDBOX=none to run commands unconfined.";

const NAMESPACE_REMEDIES =
  "Allow bubblewrap its user namespaces. On Ubuntu 24.04 and GitHub's runners: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0. " +
  "In Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined.";

const ON_AZURE =
  "There is no sandbox, and a repository's commands may not run beside the service's identity and keys. " +
  "Deploy with `azd up`, which sets SIXPHASE_SANDBOX_GROUP or SIXPHASE_SESSION_POOL. See Sixphase's docs/azure.md.";

/** Decides how commands are confined on this machine. */
export function findSandbox(settings: Settings): Sandbox {
  if (usesSessions(settings) || settings.sandbox === "none") return { variables: {} };
  const found = trySandbox(settings);
  if (!("problem" in found)) return found;
  // There an approval would not do: it is for one command, and would hand over every run and every key.
  if (settings.isOnAzure) return { refusal: ON_AZURE, variables: {} };
  return {
    missing: `There is no sandbox, so each command needs approval. ${found.problem} ${ADVICE}`,
    variables: {},
  };
}

/** Proves that a sandbox works by running something in it. */
export function trySandbox(
  settings: Settings,
  kind: Confiner = process.platform === "darwin" ? seatbelt : bubblewrap,
): Sandbox | { problem: string; cause: string } {
  const toolchains = findToolchains(settings.env);
  const confine = confinerFor(kind, toolchains, settings);
  const nothing = {
    writable: [],
    readOnly: [],
    masked: [],
    alsoReadable: [],
    alsoHidden: [],
    network: false,
  };
  const [program = "", ...args] = confine(["/bin/sh", "-c", ":"], { ...nothing, cwd: "/" });
  const probe = spawnSync(program, args, {
    env: { PATH: settings.env.PATH },
    encoding: "utf8",
    timeout: 20_000,
  });
  if (probe.status === 0)
    return { confine, variables: { ...toolchains.variables, ...(kind !== seatbelt && identityInside()) } };

  const problem = probe.error
    ? 'Install bubblewrap, such as with "apt install bubblewrap".'
    : `${program} does not work here (${probe.stderr.trim()}).${kind === seatbelt ? "" : ` ${NAMESPACE_REMEDIES}`}`;
  return { problem, cause: probe.error?.message ?? probe.stderr.trim() };
}

function confinerFor(confine: Confiner, toolchains: Toolchains, settings: Settings): Confine {
  const home = userHome(settings.env);
  const secrets = [
    ...SYSTEM_SECRETS,
    settings.home,
    settings.configFolder ?? [],
    join(packageRoot, "local.settings.json"),
  ].flat();

  return (argv, { alsoReadable, alsoHidden, ...rest }) => {
    const granted = realPaths(alsoReadable.map((path) => path.replace(/^~(?=\/|$)/, home)));
    const readable = outermost([...toolchains.folders, ...granted]);
    // Only what a readable folder would expose needs hiding. A home folder under /usr or /opt is such a thing.
    const isExposed = (path: string): boolean => readable.some((folder) => isInside(folder, path));
    const unwanted = realPaths([...secrets, ...alsoHidden, ...(granted.includes(home) ? [] : [home])]);
    const hidden = outermost(unwanted.filter(isExposed));
    // Hiding such a home folder or repository must not take away a toolchain in it, such as a virtualenv.
    const isSafeToShow = (folder: string): boolean =>
      !realPaths(secrets).some((secret) => isInside(secret, folder)) &&
      ![...unwanted, ...rest.writable].some((path) => isInside(folder, path));
    const covered = [...toolchains.installations, ...granted].filter(
      (folder) => hidden.some((path) => isInside(path, folder)) && isSafeToShow(folder),
    );
    return confine(argv, { ...rest, readable, hidden, readOnly: [...outermost(covered), ...rest.readOnly] });
  };
}
