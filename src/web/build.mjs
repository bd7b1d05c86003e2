// Bundles the page into dist/web, where src/api/page.ts serves it from.

import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: ["app.tsx", "app.css", "index.html", "icon.svg"].map((name) => `src/web/${name}`),
  outdir: "dist/web",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  metafile: true,
  logLevel: "warning",
});

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
for (const folder of packages) {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  appendFileSync(
    "dist/web/app.js",
    `/*! ${basename(folder)}\n${readFileSync(join(folder, licence), "utf8")}*/\n`,
  );
}
