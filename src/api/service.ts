// What the service says about itself.

import { withoutLogin } from "../config/urls.js";
import { packageVersion } from "../package.js";
import { handle } from "./handler.js";
import { describeApi } from "./openapi.js";
import { ALL_ROUTES, ROUTES } from "./routes.js";

export const health = handle(ROUTES.health, [], async () => ({
  status: "ok" as const,
  version: packageVersion,
}));

export const openapi = handle(ROUTES.openapi, [], async () => describeApi(ALL_ROUTES));

export const getOptions = handle(
  ROUTES.getOptions,
  ["settings", "loadConfig"],
  async (_input, { settings, loadConfig }) => {
    const { workflows, findLack } = await loadConfig();
    const startable = [...workflows.values()].filter((workflow) => !findLack(workflow));
    return {
      workflows: startable.map(({ name, thinking_level, max_cost_usd }) => ({
        name,
        thinking_level,
        max_cost_usd,
      })),
      repos: settings.repos === "any" ? [] : settings.repos.map(withoutLogin),
    };
  },
);
