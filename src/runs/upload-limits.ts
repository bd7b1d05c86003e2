// Apart from uploads.ts, because the web page can load nothing of Node's.

export const MOST_ATTACHMENTS = 10;
export const MOST_ATTACHED_BYTES: number = 10 * 1024 * 1024;
