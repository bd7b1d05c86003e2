/** The parts of a message that a client which is no terminal shows in its own way, or not at all. */
export interface ErrorParts {
  /** The field of the request that is at fault, which the message starts with. */
  field?: string;
  /** What to type next, which the message ends with. */
  inTerminal?: string;
}

/** Something the user can put right. Its message says what was wrong, where, and what to do next. */
export class UserError extends Error {
  readonly field: string | undefined;

  constructor(
    /** The message without its parts. It holds for every client. */
    readonly reason: string,
    /** The HTTP status that the API answers with. */
    readonly status: number = 400,
    { field, inTerminal }: ErrorParts = {},
  ) {
    super([field && `${field}:`, reason, inTerminal].filter(Boolean).join(" "));
    this.field = field;
  }
}

/** Says what is wrong with one field of a request, so that a form can point at it. */
export class FieldError extends UserError {
  constructor(field: string, reason: string, status?: number) {
    super(reason, status, { field });
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}
