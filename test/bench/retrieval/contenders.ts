import { readFileSync } from "node:fs";
import { join, parse } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { PROJECT } from "../../support/process.js";
import { servePeer } from "../peers.js";

/** Under the benchmark's folder, so that its packages are found. */
const BUILT = join(import.meta.dirname, "../results/built");

function build(source) {
  const outfile = join(BUILT, `${parse(source).name}.mjs`);
  const library = join(PROJECT, "dist/src/index.js");
  const options = { bundle: true, platform: "node", format: "esm", packages: "external" };
  buildSync({
    ...options,
    entryPoints: [join(PROJECT, source)],
    outfile,
    alias: { sixphase: library },
    external: [library],
  });
  return pathToFileURL(outfile).href;
}

/** The agent in this source file, in a process of its own. */
export function startAgent(model, source) {
  return servePeer(model, "retrieval", {
    AGENT: build(source),
    CATALOG: build("examples/retrieval/catalog.ts"),
  });
}

/** Those that are neither blank nor only a comment. The linter holds every file to one format. */
export function linesOfCode(source) {
  const lines = readFileSync(join(PROJECT, source), "utf8").split("\n");
  return lines.filter((line) => !/^\s*($|\/\/|\/\*|\*)/.test(line)).length;
}
