import { type Image, imageTokens } from "./image.js";

/** With more in one request, the API lowers its limit on a side to 2,000 pixels. */
const MOST_IMAGES = 20;
/** As base64 this is 20 MiB, of the 32 MB that a request may have. */
const MOST_BYTES = 15 * 1024 * 1024;

/** Whether a request has room for these images, within a share of its limits. Attachments were measured at the start. */
export function haveRoom(
  attached: readonly Image[],
  read: readonly Image[],
  contextBudget: number,
  share = 1,
): boolean {
  const all = [...attached, ...read];
  const tokens = read.reduce((sum, image) => sum + imageTokens(image), 0);
  return (
    all.length <= MOST_IMAGES * share &&
    all.reduce((sum, { bytes }) => sum + bytes, 0) <= MOST_BYTES * share &&
    (read.length <= 1 || tokens <= (contextBudget / 2) * share)
  );
}
