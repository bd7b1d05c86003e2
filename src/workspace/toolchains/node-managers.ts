import { strings } from "./manifest.js";
import type { Package } from "./node-workspace.js";
import { inFolder, quotePath, steps } from "./shell.js";
import type { Tree } from "./toolchain.js";
import { at } from "./tree.js";

/** npm, pnpm or Yarn, as one project uses it. */
export interface Manager {
  program: "npm" | "pnpm" | "yarn";
  needs: string[];
  /** Puts the program on PATH. */
  obtain?: string;
  install: string;
  /** Installs again, with no network. */
  reinstall: string;
  update: string;
  /** Prints the direct dependencies. */
  list: string;
  /** Runs the tests of each workspace member that has some. */
  testAll?: string;
  /** The package's own scripts that an install runs, in order. */
  lifecycle: string[];
  variables?: Record<string, string>;
  path?: string[];
}

const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall"];
const ALL_SCRIPTS = [...INSTALL_SCRIPTS, "prepublish", "preprepare", "prepare", "postprepare"];
const SHIMS = ".corepack-shims";
const COREPACK = {
  COREPACK_ENABLE_AUTO_PIN: "0",
  COREPACK_ENABLE_DOWNLOAD_PROMPT: "0",
  COREPACK_ENABLE_STRICT: "0",
  COREPACK_DEFAULT_TO_LATEST: "0",
};

/** Yarn and corepack each have a registry of their own, whatever npm is set up for. */
export const NODE_PROBE =
  "echo '{}' > package.json && export COREPACK_ENABLE_DOWNLOAD_PROMPT=0 && " +
  "{ corepack yarn@4 --version; corepack yarn@1 add is-number || yarn add is-number; }";

export async function managerOf(tree: Tree, { folder, manifest }: Package): Promise<Manager> {
  const has = (name: string): boolean => tree.has(at(folder, name));
  const read = async (name: string): Promise<string> => (await tree.read(at(folder, name))) ?? "";
  const [, pinned, major] = /^(npm|pnpm|yarn)@(\d+)/.exec(strings(manifest?.packageManager)[0] ?? "") ?? [];
  const marks = [
    ["pnpm-lock.yaml", "pnpm"],
    ["yarn.lock", "yarn"],
    ["package-lock.json", "npm"],
    ["pnpm-workspace.yaml", "pnpm"],
    [".yarnrc.yml", "yarn"],
  ] as const;
  const program = pinned ?? marks.find(([name]) => has(name))?.[1];

  if (program === "pnpm") {
    const format = pinned ? undefined : /^lockfileVersion: \D?(\d+)/m.exec(await read("pnpm-lock.yaml"))?.[1];
    return pnpm(has("pnpm-lock.yaml"), pinned ? undefined : format === "5" ? 7 : format === "6" ? 8 : 10);
  }
  if (program !== "yarn") return npm(has("package-lock.json") || has("npm-shrinkwrap.json"));
  if (pinned) return Number(major) > 1 ? yarnBerry(has("yarn.lock")) : yarnClassic(has("yarn.lock"));
  // Any Yarn hands over to the release that the repository holds.
  if (/^yarnPath:/m.test(await read(".yarnrc.yml"))) return yarnBerry(has("yarn.lock"), 1);
  const format = /^__metadata:\s+version: (\d+)/m.exec(await read("yarn.lock"))?.[1];
  if (format) return yarnBerry(true, Number(format) < 8 ? 3 : 4);
  return has("yarn.lock") ? yarnClassic(true, 1) : yarnBerry(false, 4);
}

/** Corepack goes by the folder that it starts in, and a member may pin a version that was never fetched. */
export function forMember(program: Manager["program"], folder: string, args: string): string {
  if (program === "npm" || !folder) return inFolder(folder, `${program} ${args}`);
  return `${program} ${program === "pnpm" ? "--dir" : "--cwd"} ${quotePath(folder)} ${args}`;
}

function npm(isLocked: boolean): Manager {
  const install = isLocked ? "npm ci" : "npm install --no-package-lock";
  return {
    program: "npm",
    needs: ["npm"],
    install,
    reinstall: `${install} --offline`,
    update: "npm install",
    list: "npm ls --depth=0 2>/dev/null",
    testAll: "npm test --workspaces --if-present",
    lifecycle: ALL_SCRIPTS,
  };
}

function pnpm(isLocked: boolean, major?: number): Manager {
  const install = `pnpm install ${isLocked ? "--frozen-lockfile" : "--no-lockfile"}`;
  // Left to itself, pnpm puts its store in the checkout when the home folder is on another mount.
  const store = "{home}/.pnpm-store";
  return {
    ...viaCorepack("pnpm", major),
    install,
    reinstall: `rm -rf node_modules && ${install} --offline`,
    update: "pnpm install --no-frozen-lockfile",
    list: "pnpm list --recursive --depth=0",
    testAll: "pnpm --recursive test",
    lifecycle: ALL_SCRIPTS.filter((name) => name !== "prepublish"),
    variables: {
      ...COREPACK,
      npm_config_store_dir: store,
      pnpm_config_store_dir: store,
      pnpm_config_update_notifier: "false",
      pnpm_config_verify_deps_before_run: "false",
    },
  };
}

function yarnClassic(isLocked: boolean, major?: number): Manager {
  const install = `yarn install ${isLocked ? "--frozen-lockfile" : "--no-lockfile"}`;
  return {
    ...viaCorepack("yarn", major),
    install,
    reinstall: `${install} --offline --force`,
    update: "yarn install",
    // Yarn's own list has every hoisted package.
    list: `node -e 'const p = require("./package.json"); for (const name in { ...p.dependencies, ...p.devDependencies }) console.log(name + "@" + require("./node_modules/" + name + "/package.json").version)'`,
    lifecycle: ALL_SCRIPTS,
    variables: COREPACK,
  };
}

function yarnBerry(isLocked: boolean, major?: number): Manager {
  // It ignores the usual proxy variables.
  const yarn = 'YARN_HTTP_PROXY="$HTTP_PROXY" YARN_HTTPS_PROXY="$HTTPS_PROXY" yarn';
  const update = `YARN_ENABLE_IMMUTABLE_INSTALLS=false ${yarn} install`;
  return {
    ...viaCorepack("yarn", major),
    install: isLocked ? `${yarn} install --immutable` : update,
    reinstall: `${update} && yarn rebuild`,
    update,
    list: "yarn info --all --name-only",
    lifecycle: INSTALL_SCRIPTS,
    variables: { ...COREPACK, YARN_ENABLE_TELEMETRY: "0" },
  };
}

/** With no `major`, the manifest pins a version. Corepack honours that, so it goes before an installed program. */
function viaCorepack(
  program: "pnpm" | "yarn",
  major?: number,
): Pick<Manager, "program" | "needs" | "obtain" | "path"> {
  const shim = `"$HOME/${SHIMS}/${program}"`;
  // Corepack's own shims are relative symlinks, which break when the home folder is copied elsewhere.
  const writeShim = steps(
    `mkdir -p "$HOME/${SHIMS}"`,
    `printf '#!/bin/sh\\nexec corepack ${program} "$@"\\n' > ${shim}`,
    `chmod +x ${shim}`,
  );
  const obtain =
    major === undefined
      ? `if command -v corepack >/dev/null; then ${writeShim} && ${program} --version; fi`
      : `if ! command -v ${program} >/dev/null; then corepack prepare --activate ${program}@${major} && ${writeShim}; fi`;
  return { program, needs: [`${program}|corepack`], obtain, path: [`{home}/${SHIMS}`] };
}
