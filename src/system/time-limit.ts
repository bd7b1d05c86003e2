import { setTimeout as sleep } from "node:timers/promises";

export class TimeIsUp extends Error {
  constructor(seconds: number) {
    super(`There was no answer within ${seconds} seconds`);
  }
}

/** Rejects when the time is up, whether or not the work heeds the signal that then tells it to stop. */
export async function within<T>(seconds: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const over = new AbortController();
  const { signal } = over;
  const giveUp = (): Promise<never> => Promise.reject(new TimeIsUp(seconds));
  try {
    return await Promise.race([work(signal), sleep(seconds * 1000, undefined, { signal }).then(giveUp)]);
  } finally {
    over.abort();
  }
}

/** Like `within`, and also gives up when `outer` fires. Work that ends in time never hears its signal. */
export function unlessAborted<T>(
  outer: AbortSignal,
  seconds: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const own = new AbortController();
  const giveUp = (): void => own.abort(outer.aborted ? outer.reason : new TimeIsUp(seconds));
  const timer = setTimeout(giveUp, seconds * 1000);
  outer.addEventListener("abort", giveUp);
  return new Promise<T>((resolve, reject) => {
    outer.throwIfAborted();
    own.signal.addEventListener("abort", () => reject(own.signal.reason));
    work(own.signal).then(resolve, reject);
  }).finally(() => {
    clearTimeout(timer);
    outer.removeEventListener("abort", giveUp);
  });
}

/** Looks until there is something to return, or the signal comes. */
export async function poll<T>(look: () => Promise<T | undefined | false>, signal: AbortSignal): Promise<T> {
  for (let pause = 50; ; pause = Math.min(pause * 1.5, 1000)) {
    const found = await look();
    if (found) return found;
    await sleep(pause, undefined, { signal });
  }
}
