import { KeyedMutex } from "./keyed-mutex.js";

/** Lets callers who ask the same thing at once share an answer. Each gets one that was begun after it asked. */
export class SingleFlight<T> {
  readonly #mutex = new KeyedMutex();
  readonly #notBegun = new Map<string, Promise<T>>();

  share(question: string, answer: () => Promise<T>): Promise<T> {
    const shared =
      this.#notBegun.get(question) ??
      this.#mutex.run(question, () => {
        this.#notBegun.delete(question);
        return answer();
      });
    this.#notBegun.set(question, shared);
    return shared;
  }
}
