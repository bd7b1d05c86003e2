import { createHash } from "node:crypto";
import { imageSize } from "image-size";

/** What is known of an image. Its bytes are stored apart, under `hash`. */
export interface Image {
  /** The hash that its bytes are stored under. */
  hash: string;
  /** Its format. */
  media_type: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
  /** Its width in pixels. */
  width: number;
  /** Its height in pixels. */
  height: number;
  /** Its size. */
  bytes: number;
}

/** `problem` completes a sentence that starts with the file's name. */
export type ImageReading = { image: Image } | { problem: string };

/** The API's limit is 5 MiB of base64. */
const MOST_BYTES_EACH = 3.75 * 1024 * 1024;
/** With more in one request, the API lowers its limit on a side to 2,000 pixels. */
const MOST_IMAGES = 20;
/** As base64 this is 20 MiB, of the 32 MB that a request may have. */
const MOST_BYTES_IN_ALL = 15 * 1024 * 1024;
const LONGEST_SIDE = 8000;
/** The API counts squares of 28 pixels, and scales down an image that has more than this. */
const MOST_TOKENS = 4784;

const FORMATS: { media_type: Image["media_type"]; start: RegExp; isWhole(bytes: Buffer): boolean }[] = [
  {
    media_type: "image/png",
    start: /^\x89PNG\r\n/,
    isWhole: (bytes) => bytes.includes("IDAT") && bytes.includes("IEND"),
  },
  {
    media_type: "image/jpeg",
    start: /^\xff\xd8\xff/,
    isWhole: (bytes) => bytes.includes("ffd9", Math.max(0, bytes.indexOf("ffda", 0, "hex")), "hex"),
  },
  {
    media_type: "image/gif",
    start: /^GIF8[79]a/,
    isWhole: (bytes) => bytes.subarray(-16).includes("003b", 0, "hex"),
  },
  {
    media_type: "image/webp",
    start: /^RIFF.{4}WEBP/s,
    isWhole: (bytes) => bytes.readUInt32LE(4) + 8 <= bytes.length,
  },
];

/** Goes by the content, since the API refuses an image whose stated type is wrong. Undefined if it is no image. */
export function inspectImage(bytes: Buffer): ImageReading | undefined {
  const format = FORMATS.find(({ start }) => start.test(bytes.toString("latin1", 0, 12)));
  if (!format || !bytes.includes(0)) return undefined;
  if (bytes.length > MOST_BYTES_EACH)
    return {
      problem: `is an image of ${bytes.length} bytes, and the model takes at most ${MOST_BYTES_EACH}.`,
    };
  const { width = 0, height = 0 } = format.isWhole(bytes) ? sizeOf(bytes) : {};
  if (width < 1 || height < 1) return { problem: "is a damaged or incomplete image." };
  if (Math.max(width, height) > LONGEST_SIDE)
    return {
      problem: `is ${width} × ${height} pixels, and the model takes at most ${LONGEST_SIDE} on a side.`,
    };
  const hash = createHash("sha256").update(bytes).digest("hex").slice(0, 32);
  return { image: { hash, media_type: format.media_type, width, height, bytes: bytes.length } };
}

export function imageTokens({ width, height }: Image): number {
  return Math.min(MOST_TOKENS, Math.ceil(width / 28) * Math.ceil(height / 28));
}

/** Whether a request has room for these images, within a share of its limits. Attachments were measured at the start. */
export function fitInRequest(
  attached: readonly Image[],
  read: readonly Image[],
  contextBudget: number,
  share = 1,
): boolean {
  const all = [...attached, ...read];
  const tokens = read.reduce((sum, image) => sum + imageTokens(image), 0);
  return (
    all.length <= MOST_IMAGES * share &&
    all.reduce((sum, { bytes }) => sum + bytes, 0) <= MOST_BYTES_IN_ALL * share &&
    (read.length <= 1 || tokens <= (contextBudget / 2) * share)
  );
}

export function describeImage({ media_type, width, height }: Image): string {
  return `An image (${media_type}) of ${width} × ${height} pixels.`;
}

function sizeOf(bytes: Buffer): { width?: number; height?: number } {
  try {
    return imageSize(bytes);
  } catch {
    return {};
  }
}
