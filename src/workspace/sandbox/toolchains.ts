import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { Environment } from "../../config/settings.js";
import { isInside } from "../git/location.js";

const SYSTEM =
  process.platform === "darwin"
    ? [
        "/usr",
        "/bin",
        "/sbin",
        "/opt",
        "/System",
        "/Library",
        "/Applications/Xcode.app",
        "/private/etc",
        "/private/var/db",
        "/private/var/select",
        "/nix",
      ]
    : ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/snap", "/sys"];

/** Often a symlink into /run. */
const RESOLVER = "/etc/resolv.conf";

/** Where version managers install, and the variable that tells each so when HOME is somewhere else. */
const MANAGERS = {
  NVM_DIR: ".nvm",
  VOLTA_HOME: ".volta",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  RUSTUP_HOME: ".rustup",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  UV_PYTHON_INSTALL_DIR: ".local/share/uv/python",
};
const INSTALL_VARIABLES = ["VIRTUAL_ENV", "CONDA_PREFIX", "GOROOT", "JAVA_HOME", "DOTNET_ROOT"];
const CERTIFICATE_VARIABLES = [
  "SSL_CERT_FILE",
  "NODE_EXTRA_CA_CERTS",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
];

export interface Toolchains {
  folders: string[];
  /** The real paths of the toolchains themselves, even those that lie inside a system folder. */
  installations: string[];
  variables: Record<string, string>;
}

/** What a command must be able to read to use the programs on PATH. The home folder itself is never among it. */
export function findToolchains(env: Environment): Toolchains {
  const home = userHome(env);
  const managers = Object.entries(MANAGERS)
    .map(([name, folder]): [string, string] => [name, env[name] ?? join(home, folder)])
    .filter(([, folder]) => existsSync(folder));
  const onPath = (env.PATH ?? "").split(":").filter(isAbsolute);

  const candidates = [
    ...managers.map(([, folder]) => folder),
    ...[...INSTALL_VARIABLES, ...CERTIFICATE_VARIABLES].flatMap((name) => env[name] ?? []),
    ...onPath.flatMap((folder) => [folder, ...installationOf(folder, home), ...linkedFrom(folder, home)]),
    join(home, ".local/lib"),
  ].filter((path) => existsSync(path) && !isInside(realpathSync(path), home));
  // Both spellings of a symlinked folder are needed, since PATH and scripts' first lines use either.
  const system = realPaths([...SYSTEM, RESOLVER]);
  const others = candidates
    .flatMap((path) => [path, realpathSync(path)])
    .filter((path) => !SYSTEM.some((root) => isInside(root, path)));
  return {
    folders: outermost([...system, ...others]),
    installations: realPaths(candidates),
    variables: { ...Object.fromEntries(managers), PYTHONUSERBASE: join(home, ".local") },
  };
}

export function userHome(env: Environment): string {
  const home = env.HOME || homedir();
  return realPaths([home])[0] ?? home;
}

/** The real paths of those that exist. */
export function realPaths(paths: readonly string[]): string[] {
  return paths.filter((path) => existsSync(path)).map((path) => realpathSync(path));
}

/** Drops each path that is inside another. */
export function outermost(paths: readonly string[]): string[] {
  const unique = [...new Set(paths)];
  return unique.filter((path) => !unique.some((other) => other !== path && isInside(other, path)));
}

/** A `bin` folder's programs need the `lib` beside it, unless the parent is really a project or a data folder. */
function installationOf(folder: string, home: string): string[] {
  const parent = dirname(folder);
  const has = (name: string): boolean => existsSync(join(parent, name));
  const isInstallation =
    basename(folder) === "bin" && ["lib", "pkg/tool", "conda-meta"].some(has) && !has(".git");
  return isInstallation && parent !== join(home, ".local") ? [parent] : [];
}

/** Installers such as pipx keep a program elsewhere, and put only a symlink on PATH. */
function linkedFrom(folder: string, home: string): string[] {
  if (basename(folder) !== "bin" || !existsSync(folder) || SYSTEM.some((root) => isInside(root, folder)))
    return [];
  const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
  return realPaths(links.map(({ name }) => join(folder, name))).flatMap((path) => [
    path,
    ...installationOf(dirname(path), home),
  ]);
}
