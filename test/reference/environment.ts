import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../src/package.js";
import { code, described, link, page, table } from "./markdown.js";
import { GROUPS } from "./variables.js";

/** What the templates take from azd's environment. */
export interface AzdInput {
  name: string;
  default?: string;
  isSecret: boolean;
}

export function environmentPage(): string {
  const inputs = azdInputs();

  const roleOf = (name: string): string => {
    const input = inputs.find((one) => one.name === name);
    // A hook of azd's own sets the image's name.
    if (!input || name === "SIXPHASE_SANDBOX_IMAGE") return "";
    return input.isSecret ? "Secret" : "Option";
  };
  return page("Environment variables", "`test/reference/variables.ts` and the templates in `infra/`", [
    GROUPS.map(({ title }) => link(title)).join(" · "),
    "The column *azd* marks the variables that `azd up` takes. Set an *option* with `azd env set`. " +
      "Give a *secret* in the shell of `azd up`, which stores it in the vault, since `azd env set` would write it to disk in plain text. " +
      "azd also reads your shell, so a variable that you have exported for local work is deployed too.",
    "Installs also follow the usual variables of your package managers and proxies, such as `HTTPS_PROXY` and `NO_PROXY`.",
    GROUPS.map(({ title, about, variables }) => [
      `## ${title}`,
      about,
      table(
        ["Variable", "Default", "azd", "Meaning"],
        Object.entries(variables).map(([name, said]) => [
          code(name),
          typeof said === "string" ? "" : code(said.default),
          roleOf(name),
          described(typeof said === "string" ? said : said.meaning, name),
        ]),
      ),
    ]),
  ]);
}

export function azdInputs(): AzdInput[] {
  const read = (file: string): string => readFileSync(join(packageRoot, "infra", file), "utf8");
  const secure = [...read("main.bicep").matchAll(/^@secure\(\)\n(?:@.*\n)*param (\w+)/gm)].map(
    ([, name]) => name,
  );
  const provisioned = read("main.parameters.json").matchAll(/"(\w+)": \{ "value": "\$\{(\w+)(?:=(.*))?\}"/g);
  const deployed = read("app.bicepparam").matchAll(/readEnvironmentVariable\('(\w+)'(?:, '([^']*)')?\)/g);
  return [
    ...[...provisioned].map(([, parameter, name = "", value]) => ({
      name,
      default: value,
      isSecret: secure.includes(parameter),
    })),
    ...[...deployed].map(([, name = "", value]) => ({ name, default: value || undefined, isSecret: false })),
    // The hook check-deployment.sh reads it.
    { name: "SIXPHASE_SKIP_CHECK", isSecret: false },
  ];
}
