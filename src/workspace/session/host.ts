/** The host is full or cannot be reached. That is nobody's fault, and passes. */
export class HostUnavailable extends Error {
  constructor(
    /** Such as "session pool". */
    host: string,
    readonly reason: string,
    readonly retryAfterMs?: number,
  ) {
    super(`The ${host} is unavailable: ${reason}`);
  }
}

/** The host cannot yet use what a deployment has just given it: an image or a role. */
export class HostStarting extends HostUnavailable {}

/** The session ended, and with it all knowledge of the command that it was running. */
export class SessionLost extends Error {
  constructor() {
    super("The run's session ended while it was in use.");
  }
}

/** Both parts are on record before a host hears of them, so a crash leaves no session that cannot be named. */
export interface SessionName {
  ownerId: string;
  identifier: string;
}

export interface RunnerRequest {
  method: "GET" | "PUT" | "POST" | "DELETE";
  path: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
  signal?: AbortSignal;
}

/** Resolves to the body of the runner's answer. Throws `SessionLost`, `HostUnavailable` or a `WorkspaceError`. */
export type SendToRunner = (request: RunnerRequest) => Promise<string>;

/** A service that gives each owner a session: a machine of its own, with the runner on it and none of our keys. */
export interface SessionHost {
  /** As messages call it. */
  readonly name: string;
  /** How long a session is billed after its last request, unless it is stopped. */
  readonly idleSeconds: number;
  /** Finds the session, or starts one. */
  open(session: SessionName, signal: AbortSignal): Promise<SendToRunner>;
  /** Does nothing if there is no such session. */
  stop(session: SessionName): Promise<void>;
  /** Stops the sessions whose owners will not need them again, and resolves to those owners. */
  sweep(isOver: (ownerId: string) => Promise<boolean>): Promise<string[]>;
}
