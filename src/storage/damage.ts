import { UserError } from "../errors.js";

const USUAL_REMEDY = "Restore it from a backup.";

/** Something stored cannot be read as what it should be. Data of a newer format is not damaged. */
export class DamagedError extends UserError {
  constructor(
    /** Its key in the store: a path under SIXPHASE_HOME, or a blob's name. */
    readonly key: string,
    /** What is wrong, in words that follow the key, such as "is empty". */
    readonly flaw: string,
    /** What it is part of, such as "Run zz4h0k2mq7c1xa". */
    readonly owner?: string,
    remedy: string = USUAL_REMEDY,
    inTerminal?: string,
  ) {
    super(`${owner ?? "Stored data"} is damaged: ${key} ${flaw}. It has been left as it is. ${remedy}`, 409, {
      inTerminal,
    });
  }

  /** The same damage, as told by a caller that knows whose it is and what can be done about it. */
  of(owner: string, remedy: string, inTerminal?: string): DamagedError {
    return new DamagedError(this.key, this.flaw, owner, remedy, inTerminal);
  }
}

export function unreadableRecord(key: string, byte: number): DamagedError {
  return new DamagedError(key, `cannot be read from byte ${byte} on`);
}

export function shortenedLog(key: string): DamagedError {
  return new DamagedError(key, "has lost its end");
}

/** Resolves to the damage in place of the result, for a caller that goes on without it. */
export function orDamage<T>(reading: Promise<T>): Promise<T | DamagedError> {
  return reading.catch((error) => (error instanceof DamagedError ? error : Promise.reject(error)));
}

/** Takes what is damaged for absent. */
export async function unlessDamaged<T>(reading: Promise<T>): Promise<T | undefined> {
  const result = await orDamage(reading);
  return result instanceof DamagedError ? undefined : result;
}

/** For a fold over data that has the right outline, and may still lack what the fold reads. */
export function foldStored<T>(key: string, fold: () => T): T {
  try {
    return fold();
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw new DamagedError(key, `holds something that cannot be used (${error.message})`);
  }
}
