import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const at = (path) => join(import.meta.dirname, path);

function sdkVersionIn(folder) {
  const manifest = at(`${folder}/node_modules/@anthropic-ai/sdk/package.json`);
  return existsSync(manifest) ? JSON.parse(readFileSync(manifest)).version : undefined;
}

const NEEDS = [
  {
    rows: ["overhead", "retrieval"],
    isMet: () => existsSync(at("node_modules/langchain")),
    advice: "The peers are not installed. Run: npm ci --prefix test/bench",
  },
  {
    rows: ["overhead", "retrieval", "first-thought", "growth"],
    isMet: () => [undefined, sdkVersionIn("../..")].includes(sdkVersionIn(".")),
    advice: `The peers must have the product's Anthropic SDK. Run: npm install --prefix test/bench --save-exact @anthropic-ai/sdk@${sdkVersionIn("../..")}`,
  },
  {
    rows: ["overhead"],
    isMet: () => !spawnSync("temporal", ["--version"], { timeout: 30_000 }).error,
    advice: 'There is no "temporal" on the PATH. Install temporalio-cli from conda-forge.',
  },
  {
    rows: ["overhead", "growth", "storage", "instances"],
    isMet: () =>
      spawnSync("npm", ["run", "build:engine"], { cwd: at("../.."), timeout: 300_000 }).status === 0,
    advice: "Microsoft's engine could not be built. It needs .NET 10. To see why, run: npm run build:engine",
  },
];

/** What to install before these rows can be measured. It builds the engine, which may be stale. */
export function findMissing(rows) {
  return NEEDS.filter((need) => need.rows.some((row) => rows.includes(row)) && !need.isMet()).map(
    ({ advice }) => advice,
  );
}
