// Bundles the page into dist/web, where src/api/page.ts serves it from.

import { readFileSync } from "node:fs";
import { build } from "esbuild";

const notices = ["preact", "diff", "eventsource-parser"].map(
  (name) => `/*! ${name}\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}*/`,
);

await build({
  entryPoints: ["app.tsx", "app.css", "index.html", "icon.svg"].map((name) => `src/web/${name}`),
  outdir: "dist/web",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  footer: { js: notices.join("\n") },
  logLevel: "warning",
});
