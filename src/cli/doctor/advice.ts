import { stringify } from "yaml";
import { MISSING_PROGRAM, NO_NETWORK, NO_SERVER } from "../../environments/symptoms.js";
import type { Inspection } from "../../workspace/checkouts/source.js";

/** "left out" is a detected install that failed, and that the checks ran without. */
export type SetupOutcome = "passed" | "left out" | "failed";

const SHORTER_SETUP = 'Mend what it reports, or cut "setup" down to what the tests need ("true" for nothing)';
const TEST_SCRIPT = /test|spec|(?<!type-?)check/;

/**
 * The likely cause of a failed setup or check, by its output, and the sixphase.yaml to start from.
 * `inCi` has the commands with which the repository's CI runs its tests.
 */
export function adviseOn(
  output: string,
  { profile, projects }: Pick<Inspection, "profile" | "projects">,
  outcome: SetupOutcome,
  inCi: readonly string[] = [],
): string {
  const { checks, env, services } = profile;
  const setup = outcome === "passed" && profile.detection?.setup ? undefined : profile.setup;
  const file: Record<string, unknown> = {
    setup,
    checks: [checks, inCi].find(({ length }) => length > 0) ?? ["./run-tests.sh"],
    env,
    services,
  };
  const [, program = undefined, madeProgram = program] = output.match(MISSING_PROGRAM) ?? [];
  const build = projects.map(({ scripts }) => scripts.build?.replace(/ --$/, "")).find(Boolean);
  const scripted = projects.flatMap(({ scripts }) =>
    Object.entries(scripts).flatMap(([name, command]) =>
      TEST_SCRIPT.test(name) && !name.includes("watch") ? command.replace(/ --$/, "") : [],
    ),
  );
  const others = [...new Set([...inCi, ...scripted])].filter((command) => !checks.includes(command));

  let cause = `If this passes by hand, name the commands that you use${others.length > 0 ? `, such as ${others.slice(0, 6).join(", ")}` : ""}`;
  if (madeProgram) cause = `${madeProgram} is not installed. Install it, or have "setup" do so`;
  else if (outcome === "failed") cause = `The setup failed. ${SHORTER_SETUP}`;
  else if (NO_NETWORK.test(output))
    cause = 'Checks have no network. Download what they need in "setup", or leave those tests out';
  else if (NO_SERVER.test(output)) {
    cause = 'Checks cannot reach this machine\'s servers. Start theirs under "services"';
    file.services ??= { db: { command: "./start-db.sh", ready: "pg_isready -h localhost" } };
  } else if (outcome === "left out") cause = `An install failed, as shown above. ${SHORTER_SETUP}`;
  else if (checks.length === 0 && inCi.length > 0) cause = "These checks are how its CI runs the tests";
  else if (
    build &&
    !checks.includes(build) &&
    /cannot find|could not find|not found|failed to resolve|ENOENT/i.test(output)
  ) {
    cause = "The tests may need a build first";
    file.checks = [build, ...checks];
  }
  return `${cause}. Commit this as sixphase.yaml, with any such change:\n${stringify(file, { lineWidth: 0 }).trimEnd().replace(/^/gm, "  ")}`;
}
