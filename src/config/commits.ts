import { z } from "zod";

const USUAL_PREFIX = "sixphase/";
const AUTHOR = /^([^<>\p{Cc}]*[^<>\s]) +<([^<>\s]+@[^<>\s]+)>$/u;

export const commitsSchema = z.strictObject({
  branch_prefix: z
    .string()
    .regex(
      /^(?!refs\/)(\w[\w-]*\/)*\w[\w-]*[/-]$/,
      'must be words of letters, digits, "_" and "-", parted by "/" and ending in "/" or "-", such as bots/sixphase/.',
    )
    .optional()
    .describe(
      "The start of the name of every branch that Sixphase makes, follows or prunes, which must end in `/` or `-`. After a change, rename the features' branch yourself, or the next batch builds its features again.",
    ),
  author: z
    .string()
    .regex(AUTHOR, "must have the form Name <name@example.com>.")
    .optional()
    .describe(
      "The commits' author, as `Name <address>`. The default is `user.name` and `user.email` in git's config, or else Sixphase.",
    ),
  sign_off: z
    .boolean()
    .optional()
    .describe("Adds the author's `Signed-off-by`. The default is `format.signOff` in git's config."),
});

/** How Sixphase's branches are named, and whose name its commits bear. */
export type CommitStyle = z.infer<typeof commitsSchema>;

/** The service's config, or a source that has pinned it. Neither has `commits` before format 7. */
interface Styled {
  commits?: CommitStyle;
}

export function branchPrefix({ commits }: Styled): string {
  return commits?.branch_prefix ?? USUAL_PREFIX;
}

export function featuresBranch(styled: Styled): string {
  return `${branchPrefix(styled)}features`;
}

/** Undefined for anything that is not of the form `Name <address>`. */
export function parseAuthor(author = ""): { name: string; email: string } | undefined {
  const [, name, email] = AUTHOR.exec(author) ?? [];
  return name && email ? { name, email } : undefined;
}
