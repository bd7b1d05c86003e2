const CLOCK_DIGITS = 9;
const END_OF_TIME = 36 ** CLOCK_DIGITS - 1;

/** The clock in an id counts down, because Blob Storage lists names only in ascending order. */
export function newRunId(now: number = Date.now()): string {
  return (END_OF_TIME - now).toString(36) + randomDigits(5);
}

export function createdAt(id: string): number {
  return END_OF_TIME - Number.parseInt(id.slice(0, CLOCK_DIGITS), 36);
}

export function isRunId(text: string): boolean {
  return /^[0-9a-z]{14}$/.test(text);
}

export function randomDigits(count: number): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(count)), (n) => (n % 36).toString(36)).join("");
}
