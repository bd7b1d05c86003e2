import { z } from "zod";
import { RIGHTS } from "./caller.js";

export const KEY_NAME = /^[a-z0-9][a-z0-9._-]{0,63}$/;

export const newKeySchema = z.strictObject({
  name: z
    .string()
    .regex(KEY_NAME, 'must be up to 64 small letters, digits, ".", "_" and "-", such as ann or nightly-ci.')
    .describe(
      "The name that records give its holder. It has up to 64 small letters, digits, `.`, `_` and `-`.",
    ),
  can: z
    .array(z.enum(RIGHTS))
    .min(1, "must name at least one of view, run and approve.")
    .describe("Its rights. Each of the others includes `view`."),
});

export const namedKeySchema = z
  .object({
    ...newKeySchema.shape,
    created_at: z.string().describe("When it was made."),
    revoked_at: z.string().nullable().describe("When it was revoked."),
  })
  .meta({ title: "Key", description: "A named key's entry, which never holds the key itself." });
export type NamedKey = z.infer<typeof namedKeySchema>;
