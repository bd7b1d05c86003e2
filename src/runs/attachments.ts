import { describeImage, type Image } from "../models/image.js";
import { tagged } from "./markup.js";

/** A file that came with the task. */
export type Attachment = { name: string } & (
  | { text: string; image?: undefined }
  | { image: Image; text?: undefined }
);

/** Marked as data: a log or a ticket may hold anyone's words. An image goes beside this. */
export function showAttachment({ name, text, image }: Attachment): string {
  return tagged("tool_output", image ? describeImage(image) : text, { attached_to_the_task: name });
}

export function imagesOf(attachments: readonly Attachment[] = []): Image[] {
  return attachments.flatMap(({ image }) => image ?? []);
}
