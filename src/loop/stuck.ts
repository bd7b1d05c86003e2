const REPEATS = 3;
const CYCLE_LENGTHS = [1, 2, 3];

export const CALLS_REMEMBERED = 9;

/** Whether the calls end in a cycle of one to three that has come round three times. */
export function endsInCycle(signatures: readonly string[]): boolean {
  return CYCLE_LENGTHS.some((length) => {
    const tail = signatures.slice(-length * REPEATS);
    return (
      tail.length === length * REPEATS && tail.every((signature, index) => signature === tail[index % length])
    );
  });
}
