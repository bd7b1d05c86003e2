/** Runs work for one key at a time, in order of arrival. Different keys do not wait for each other. */
export class KeyedMutex {
  readonly #last = new Map<string, Promise<unknown>>();

  async run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const held = (this.#last.get(key) ?? Promise.resolve()).then(work, work);
    this.#last.set(key, held);
    try {
      return await held;
    } finally {
      if (this.#last.get(key) === held) this.#last.delete(key);
    }
  }
}
