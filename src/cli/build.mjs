// Bundles the compiled CLI. Node spends about a millisecond on each module, which is most of a short command's time.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { build } from "esbuild";

const CHUNKS = "dist/chunks";
/** What nearly every command needs. Other packages stay where they are installed. */
const BUNDLED = [
  "zod",
  "eventsource-parser",
  "fastest-levenshtein",
  "image-size",
  "lru-cache",
  "p-limit",
  "yocto-queue",
];

const packages = {
  name: "packages",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[^./]/ }, ({ path }) =>
      BUNDLED.includes(path.split("/")[0]) ? undefined : { external: true },
    ),
};

const modules = {
  name: "modules",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.js$/ }, ({ path }) => {
      // A module finds the files beside it from where it was compiled to, and not from its chunk.
      const ownUrl = `new URL(${JSON.stringify(relative(CHUNKS, path))}, import.meta.url).href`;
      const contents = readFileSync(path, "utf8")
        .replaceAll("import.meta.url", ownUrl)
        // Only in this form can esbuild drop what is unused, such as zod's translations.
        .replace(/^import \{ z \} from "zod"/m, 'import * as z from "zod"');
      return { contents };
    }),
};

rmSync(CHUNKS, { recursive: true, force: true });
await build({
  entryPoints: { "src/cli/main": "./dist/src/cli/start.js" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  platform: "node",
  format: "esm",
  mainFields: ["module", "main"],
  plugins: [packages, modules],
  logLevel: "warning",
});

const MAIN = "dist/src/cli/main.js";
writeFileSync(MAIN, `#!/usr/bin/env node\n${readFileSync(MAIN, "utf8")}`);

const licences = BUNDLED.map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((each) => /^licen[cs]e/i.test(each));
  return `${name}\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
});
writeFileSync(`${CHUNKS}/LICENSES.txt`, licences.join("\n"));
