import { buffer } from "node:stream/consumers";
import { type ContainerClient, RestError } from "@azure/storage-blob";

/** Resolves to undefined where the service's answer is one of `statuses`. */
export async function tolerate<T>(statuses: readonly number[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof RestError && statuses.includes(error.statusCode ?? 0)) return undefined;
    throw error;
  }
}

/** A blob's bytes from `offset` on, or undefined if there is no such blob or it ends before that. */
export async function download(
  container: ContainerClient,
  name: string,
  offset = 0,
): Promise<Buffer | undefined> {
  const body = (await tolerate([404, 416], container.getBlobClient(name).download(offset)))
    ?.readableStreamBody;
  return body && buffer(body);
}
