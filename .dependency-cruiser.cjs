// Each list is in order from the top down: an entry imports only from those after it, types included.
// docs/architecture.md says what the tiers are for.

const TIERS = [
  ["index.ts", "cli", "web", "host", "api", "app.ts"],
  ["jobs", "telemetry"],
  ["activities", "tools", "proof", "environments", "safety", "runs", "loop"],
  ["workspace", "models", "storage", "config", "system", "errors.ts", "package.ts", "text.ts"],
];

const ORDERS = {
  src: TIERS.flat(),
  "src/cli": ["commands", "doctor", "demo"],
  "src/web": ["evaluations", "features", "runs", "run", "charts", "parts"],
  "src/jobs": ["retention", "tasks", "features", "evaluations", "evidence"],
  "src/tools": ["conventions", "mcp"],
  "src/workspace": [
    "checkouts",
    "runner",
    "session",
    "commands",
    "registries",
    "sandbox",
    "recipes",
    "forges",
    "git",
    "toolchains",
  ],
};

const within = (folder, entries) => `^${folder}/(${entries.join("|")})(/|$)`;

const nothingUpward = Object.entries(ORDERS).flatMap(([folder, order]) =>
  order.slice(1).map((entry, index) => ({
    name: "upward-import",
    comment: `${folder}/${entry} may import only from what follows it in .dependency-cruiser.cjs.`,
    from: { path: within(folder, [entry]) },
    to: { path: within(folder, order.slice(0, index + 1)) },
  })),
);

const everyFolderListed = Object.entries(ORDERS).map(([folder, order]) => ({
  name: "unlisted-folder",
  comment: "Give this a place in .dependency-cruiser.cjs.",
  from: {},
  to: { path: folder === "src" ? "^src/" : `^${folder}/[^/]+/`, pathNot: within(folder, order) },
}));

module.exports = {
  forbidden: [
    { name: "cycle", from: {}, to: { circular: true } },
    ...nothingUpward,
    ...everyFolderListed,
    {
      name: "shared-by-jobs",
      comment: "What jobs share knows none of them.",
      from: { path: "^src/jobs/[^/]+$" },
      to: { path: "^src/jobs/[^/]+/" },
    },
  ].map((rule) => ({ ...rule, severity: "error" })),
  options: { includeOnly: "^(src|functions)/", tsPreCompilationDeps: true },
};
