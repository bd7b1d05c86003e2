import { z } from "zod";

export const commandSchema = z
  .string()
  .trim()
  .min(1, "a command cannot be empty.")
  .max(4000)
  .refine((text) => !text.includes("\0"), "a command cannot hold a NUL character.");

const oneOrMany = (item: z.ZodType<string>): z.ZodType<string[]> =>
  z
    .preprocess((value) => (typeof value === "string" ? [value] : value), z.array(item))
    .meta({ or: { type: "string" } });

function byName<T>(name: RegExp, rule: string, entry: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z.record(z.string().regex(name), entry, {
    error: ({ code }) => (code === "invalid_key" ? rule : undefined),
  });
}

const NAME = /^\w[\w.:/@-]*$/;
const NAME_RULE = "use only letters, digits and . : / @ _ - in a name.";

// YAML reads 3.10 as 3.1, so only whole numbers can go without quotes.
const plainValue = z
  .union([z.string(), z.int(), z.boolean()], "must be text. Put it in quotes.")
  .transform(String)
  .pipe(z.string().regex(/^[^\0]{0,10000}$/, "must be under 10,000 characters, with no NUL."));

export const serviceSchema = z.strictObject({
  command: commandSchema.describe("The command that starts the service."),
  ready: commandSchema
    .optional()
    .describe(
      "A command that exits with 0 once the service can be used. It is tried for two minutes, or for half of `command_timeout_seconds`.",
    ),
});
export type Service = z.infer<typeof serviceSchema>;

export const repositoryFileSchema = z.strictObject({
  setup: commandSchema
    .optional()
    .describe(
      "The command that installs what the checks need, in place of the one that is detected. Nothing that it writes reaches the branch.",
    ),
  checks: oneOrMany(commandSchema)
    .optional()
    .describe(
      "The commands that a change has to pass, in place of those that are detected. Nothing that they write reaches the branch.",
    ),
  e2e: commandSchema
    .optional()
    .describe(
      "The command that tests one feature at a batch's gate. It finds the feature's id in `SIXPHASE_FEATURE_ID`.",
    ),
  spec: oneOrMany(z.string().min(1))
    .optional()
    .describe(
      "The files or folders that the critique and the critic hold the work against. The default is `SPEC.md` or `spec.md` at the root or in `docs/`, `docs/BRD.md` and `app_spec.txt`.",
    ),
  scripts: byName(NAME, NAME_RULE, commandSchema)
    .optional()
    .describe(
      "The commands that the agent can give `run_script`, by name, in place of those that are detected.",
    ),
  env: byName(
    /^(?!SIXPHASE_)[A-Za-z_]\w*$/,
    "must be the name of an environment variable, and not start with SIXPHASE_.",
    plainValue,
  )
    .optional()
    .describe(
      "Plain variables for every command, whose names cannot start with `SIXPHASE_`. In a value, `{root}` stands for the checkout and `{home}` for the home folder. A variable in the operator's `pass_env` wins.",
    ),
  services: byName(NAME, NAME_RULE, serviceSchema)
    .optional()
    .describe(
      "Servers that the tests need, by name. They start in order before each check, script and command, and stop after it. They do not run during setup.",
    ),
  reports: oneOrMany(
    z
      .string()
      .max(500)
      .regex(/^(?![/!~]|(.*\/)?\.\.(\/|$)).+$/, "must be a path or a glob inside the repository."),
  )
    .optional()
    .describe(
      "Paths or globs of the JUnit XML or TRX files that the checks write, for a runner that Sixphase does not know. They must be in UTF-8. If one is missing or cut off, the checks fail.",
    ),
  known_failures: z
    .literal("accept", 'can only be "accept".')
    .optional()
    .describe(
      "Lets a proven change that breaks nothing be verified, even if tests that failed at the start still do.",
    ),
});

/** How a repository is set up, checked and specified, as of the commit that a run starts at. */
export interface Profile extends Omit<z.infer<typeof repositoryFileSchema>, "checks" | "spec"> {
  checks: string[];
  spec: string[];
  detection?: Detection;
  /** For `run_script`, from whatever started the run. */
  more_scripts?: Record<string, string>;
  /** The user's own commit, where the run starts from agents' work on top of it. Only its setup has the whole network. */
  origin?: Origin;
}

export interface Origin {
  commit: string;
  tree: string;
  /** An agent has since stated the setup or its variables, so nothing at all may have the whole network. */
  has_other_setup?: true;
}

export interface Detection {
  /** Whether each comes from the toolchains, as opposed to being stated. */
  setup: boolean;
  checks: boolean;
  /** The names that the agent is told it can give `run_script`. */
  scripts: string[];
  /** The subfolder that the user pointed at. */
  within: string;
  /** Whether some project has a fallback, and so must be tried before the run counts on it. */
  isTentative: boolean;
  /** The projects that have turned out not to work on the machine. */
  unusable: string[];
}

/** A profile with what a request or a suite states. */
export function stating(profile: Profile, { setup, checks, known_failures }: Partial<Profile>): Profile {
  const { detection } = profile;
  return {
    ...profile,
    setup: setup ?? profile.setup,
    checks: checks ?? profile.checks,
    known_failures: known_failures ?? profile.known_failures,
    detection: detection && {
      ...detection,
      setup: detection.setup && !setup,
      checks: detection.checks && !checks,
    },
  };
}

/** For a workflow whose work the checks do not judge. Only a shell needs the rest. */
export function withoutChecks(profile: Profile, hasShell: boolean): Profile {
  return hasShell
    ? stating({ ...profile, e2e: undefined }, { checks: [] })
    : { checks: [], spec: profile.spec };
}

export function withoutProject(profile: Profile, project: string, checks: string[]): Profile {
  const { detection } = profile;
  return {
    ...profile,
    checks,
    detection: detection && { ...detection, unusable: [...detection.unusable, project] },
  };
}
