import { passedVariables } from "../../sandbox/variables.js";
import { basic } from "../credentials.js";
import type { Findings } from "./findings.js";

/** Corepack reads no `.npmrc`, only variables. */
export async function readCorepack(found: Findings): Promise<void> {
  const { env, variables } = found;
  // Public keys, which a mirror that signs packages itself needs.
  Object.assign(variables, passedVariables(env, ["COREPACK_INTEGRITY_KEYS"]));
  if (!env.COREPACK_NPM_REGISTRY) return;
  const { COREPACK_NPM_TOKEN: token, COREPACK_NPM_USERNAME: user, COREPACK_NPM_PASSWORD: password } = env;
  const authorization = token ? `Bearer ${token}` : password && basic(user ?? "", password);
  const address = found.feed(env.COREPACK_NPM_REGISTRY, "COREPACK_NPM_REGISTRY", { authorization });
  // Corepack adds a slash of its own.
  if (address) variables.COREPACK_NPM_REGISTRY = address.replace(/\/$/, "");
}
