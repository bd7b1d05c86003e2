// Each list is in order from the top down: an entry imports only from those after it, types included.
// docs/development.md says what the tiers are for.

const TIERS = [
  ["index.ts", "library", "cli", "web", "host", "api", "app.ts"],
  ["jobs", "telemetry"],
  ["activities", "tools", "proof", "environments", "safety", "runs", "loop"],
  ["workspace", "models", "storage", "config", "system", "errors.ts", "package.ts", "text.ts"],
];

/** Stands for the files that lie directly in a folder. */
const FILES = "[^/]+\\.[^/]+";

const ORDERS = {
  src: TIERS.flat(),
  "src/cli": [FILES, "pipeline", "commands", "doctor", "demo", "terminal"],
  "src/web": [FILES, "evaluations", "features", "runs", "run", "diff", "charts", "parts", "state"],
  "src/jobs": [
    "deployment",
    "retention",
    "ledgers",
    "forge",
    "revisions",
    "tasks",
    "features",
    "evaluations",
    "evidence",
    FILES,
  ],
  "src/tools": [FILES, "conventions", "mcp"],
  "src/safety": [FILES, "guards"],
  "src/workspace": [
    "checkouts",
    "runner",
    "session",
    "commands",
    "reports",
    "registries",
    "sandbox",
    "recipes",
    "forges",
    "git",
    "toolchains",
  ],
  "src/workspace/registries": ["settings", FILES],
};

const within = (folder, entries) => `^${folder}/(${entries.join("|")})(/|$)`;

const nothingUpward = Object.entries(ORDERS).flatMap(([folder, order]) =>
  order.slice(1).map((entry, index) => ({
    name: "upward-import",
    comment: `In ${folder}, code imports only from what follows it in .dependency-cruiser.cjs.`,
    from: { path: within(folder, [entry]) },
    to: { path: within(folder, order.slice(0, index + 1)) },
  })),
);

const everythingListed = Object.entries(ORDERS).map(([folder, order]) => ({
  name: "unlisted",
  comment: "Give this a place in .dependency-cruiser.cjs.",
  from: {},
  to: { path: `^${folder}/`, pathNot: within(folder, order) },
}));

module.exports = {
  forbidden: [{ name: "cycle", from: {}, to: { circular: true } }, ...nothingUpward, ...everythingListed].map(
    (rule) => ({ ...rule, severity: "error" }),
  ),
  options: { includeOnly: "^(src|functions)/", tsPreCompilationDeps: true },
};
