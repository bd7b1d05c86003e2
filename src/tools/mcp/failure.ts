/** A server that cannot be started, reached or understood. */
export class McpFailure extends Error {}
