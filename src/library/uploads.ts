import { UserError } from "../errors.js";
import type { Upload } from "../runs/uploads.js";

/** Text or an image. */
export interface Attached {
  name: string;
  content: string | Uint8Array;
}

export function uploadsOf(attachments: readonly Attached[] | undefined): Upload[] | undefined {
  return attachments?.map(({ name, content }) => {
    if (content === undefined)
      throw new UserError(`attachments: ${name} has no "content". Give its text or its bytes.`);
    return { name, data: Buffer.from(content).toString("base64") };
  });
}
