/** Something the user can put right. Its message says what was wrong, where, and what to do next. */
export class UserError extends Error {
  constructor(
    message: string,
    /** The HTTP status that the API answers with. */
    readonly status: number = 400,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}
