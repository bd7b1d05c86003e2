export const RETRY_QUEUE = "feature-retries";

/** A message that fails this often goes to `<queue>-poison`. It is the Functions host's default. */
export const MOST_DELIVERIES = 5;

/** Sends text to a queue, whose triggered function gets it at least once. */
export type SendToQueue = (queue: string, text: string) => Promise<void>;
