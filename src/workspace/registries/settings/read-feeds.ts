import type { Environment } from "../../../config/settings.js";
import type { Feeds } from "../feeds.js";
import { readCargo } from "./cargo.js";
import { readCorepack } from "./corepack.js";
import { Findings } from "./findings.js";
import { askGo, readGo } from "./go.js";
import { readGradle } from "./gradle.js";
import { readMaven } from "./maven.js";
import { askNpm, readNpm } from "./npm.js";
import { askDotnet, readNuget } from "./nuget.js";
import { askPip, readPip } from "./pip.js";
import { readPoetry } from "./poetry.js";
import { readUv } from "./uv.js";
import { readYarn } from "./yarn.js";

type Reader = (found: Findings) => Promise<void>;

const READERS: Record<string, Reader> = {
  npm: readNpm,
  Yarn: readYarn,
  corepack: readCorepack,
  NuGet: readNuget,
  pip: readPip,
  uv: readUv,
  Poetry: readPoetry,
  Go: readGo,
  Cargo: readCargo,
  Maven: readMaven,
  Gradle: readGradle,
};

/** By toolchain, the programs that can say what their default registry is. */
const QUESTIONS: Record<string, Reader> = { node: askNpm, dotnet: askDotnet, python: askPip, go: askGo };

/**
 * Reads the user's and the machine's package settings, and never a repository's. Asking a program for
 * its default registry is slow, so `toolchains` limits which are asked.
 */
export async function readFeeds(env: Environment, toolchains?: readonly string[]): Promise<Feeds> {
  const found = new Findings(env);
  const attempt = ([name, reader]: [string, Reader]): Promise<void> =>
    reader(found).catch(() => {
      found.notice(`The package settings for ${name} could not all be read. Check its config files.`);
    });

  const any = env.all_proxy || env.ALL_PROXY;
  const http = env.http_proxy || env.HTTP_PROXY || any;
  found.proxy("the environment", http, env.https_proxy || env.HTTPS_PROXY || any, undefined);
  // In turn, since the first proxy and the first login for a URL are the ones used.
  for (const reader of Object.entries(READERS)) await attempt(reader);
  const asked = Object.entries(QUESTIONS).filter(([name]) => toolchains?.includes(name) ?? true);
  await Promise.all(asked.map(attempt));
  return found.feeds();
}
