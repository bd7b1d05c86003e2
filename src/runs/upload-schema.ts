import { z } from "zod";
import { MOST_ATTACHED_BYTES, MOST_ATTACHMENTS } from "./upload-limits.js";

const uploadSchema = z.strictObject({
  name: z
    .string()
    .min(1)
    .max(255)
    .refine((name) => !/[<>\p{Cc}]/u.test(name), "cannot hold <, > or a control character.")
    .describe("The file's name, without `<`, `>` or a control character."),
  data: z.string().meta({
    contentEncoding: "base64",
    description: "UTF-8 text, or a PNG, JPEG, GIF or WebP image, in base64.",
  }),
});

export const uploadsSchema = z
  .array(uploadSchema)
  .max(MOST_ATTACHMENTS, `can be at most ${MOST_ATTACHMENTS} files.`)
  .describe(
    `Files that the model is shown with the task. Together they can take ${MOST_ATTACHED_BYTES / 2 ** 20} MiB, and 35% of \`context_budget\`.`,
  );
