import { z } from "zod";

const hash = z.string().max(64);

/** Which recipe a checkout's environment is from. It is kept beside the files, where no command can reach it. */
export const installedSchema = z.object({
  key: hash,
  inputs: hash,
  packages: hash,
  /** False from a wipe until a setup has passed. */
  isWhole: z.boolean(),
});
export type Installed = z.infer<typeof installedSchema>;

/** Equal to no recipe's hash. */
export const UNKNOWN = "unknown";
export const WIPED: Installed = { key: UNKNOWN, inputs: UNKNOWN, packages: UNKNOWN, isWhole: false };
