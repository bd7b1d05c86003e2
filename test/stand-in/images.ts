// How the Messages API counts and refuses images, written from its page on vision.

import { imageSize } from "image-size";

const imagesIn = (block) =>
  block.type === "image" ? [block] : Array.isArray(block.content) ? block.content.flatMap(imagesIn) : [];

function measure({ source }) {
  try {
    return imageSize(Buffer.from(source.data.slice(0, 100_000), "base64"));
  } catch {
    return undefined;
  }
}

/** `text` is the block as JSON. An image costs by its pixels, whatever its length. */
export function tokensOf(block, text) {
  const images = imagesIn(block);
  const data = images.reduce((sum, { source }) => sum + source.data.length, 0);
  const patches = images
    .map((image) => measure(image) ?? { width: 0, height: 0 })
    .map(({ width, height }) => Math.min(4784, Math.ceil(width / 28) * Math.ceil(height / 28)));
  return patches.reduce((sum, count) => sum + count, Math.ceil((Buffer.byteLength(text) - data) / 4));
}

export function findImageViolation(blocks) {
  const images = blocks.flatMap(imagesIn);
  if (images.length > 100) return "too many images: at most 100 in a request";
  if (blocks.some((block) => block.is_error && imagesIn(block).length > 0))
    return "tool_result: all content must be type `text` if `is_error` is true";
  const longest = images.length > 20 ? 2000 : 8000;
  for (const image of images) {
    const size = measure(image);
    if (!size) return "Could not process image";
    if (image.source.media_type !== `image/${size.type.replace("jpg", "jpeg")}`)
      return "Image does not match the provided media type";
    if (image.source.data.length > 5 * 1024 * 1024) return "image exceeds 5 MB maximum";
    if (Math.max(size.width, size.height) > longest)
      return `image dimensions exceed max allowed size: ${longest} pixels`;
  }
  return undefined;
}

export const imagesOf = (blocks) => blocks.flatMap(imagesIn).map(({ source }) => source);
