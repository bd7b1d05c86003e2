import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Environment } from "../../config/settings.js";

/** What toolchains need to find themselves. Anything else might be a secret, so it must be asked for by name. */
const ORDINARY = new RegExp(
  `^(${[
    "PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\\w+|TZ|TMPDIR",
    "SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE",
    "NVM_DIR|VOLTA_HOME|PYENV_(ROOT|VERSION)|VIRTUAL_ENV|CONDA_PREFIX",
    "GOROOT|GOPATH|GOMODCACHE|GOTOOLCHAIN|CARGO_HOME|RUSTUP_(HOME|TOOLCHAIN)|JAVA_HOME|DOTNET_ROOT",
  ].join("|")})$`,
);

/** The service's own settings and keys. Not even `pass_env` hands these over. */
const RESERVED =
  /^(ANTHROPIC_|SIXPHASE_|AzureWebJobs|APPLICATIONINSIGHTS_|LANGFUSE_|OTEL_|IDENTITY_|MSI_|WEBSITE_)/i;

/** Colour is left alone, since some tests depend on it. It is taken out of the output afterwards. */
const QUIET = {
  CI: "true",
  HUSKY: "0",
  GOFLAGS: "-buildvcs=false",
  PYTHONDONTWRITEBYTECODE: "1",
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
  npm_config_update_notifier: "false",
  npm_config_audit: "false",
  npm_config_fund: "false",
};

export function isServiceVariable(name: string): boolean {
  return RESERVED.test(name);
}

export function commandEnvironment(env: Environment, passed: readonly string[]): Record<string, string> {
  const ordinary = Object.keys(env).filter((name) => ORDINARY.test(name));
  return { ...QUIET, ...passedVariables(env, [...ordinary, ...passed]) };
}

export function passedVariables(env: Environment, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).filter(
      (entry): entry is [string, string] =>
        entry[1] !== undefined && names.includes(entry[0]) && !isServiceVariable(entry[0]),
    ),
  );
}

/** Where a shell would find a program. */
export function findProgram(name: string, env: Environment): string | undefined {
  return (env.PATH ?? "")
    .split(":")
    .filter(isAbsolute)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}
