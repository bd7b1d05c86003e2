import { randomUUID } from "node:crypto";
import { z } from "zod";
import { messageOf } from "../errors.js";
import { DamagedError, orDamage } from "../storage/damage.js";
import type { DiskStorage } from "../storage/disk.js";
import { getDocument, toDocument } from "../storage/format.js";
import { MOST_DELIVERIES } from "../storage/storage.js";
import type { Release } from "../system/file-lock.js";
import type { Lazy } from "../system/lazy.js";
import type { Functions, Log } from "./functions.js";

interface Message {
  text: string;
  /** Its dequeue count. */
  deliveries: number;
}

const SHAPE = z.object({ text: z.string(), deliveries: z.int() });
const RESCAN_MS = 2000;

/** Storage queues as folders of files. The sender handles its own messages, and `serve` any that are left. */
export class Queues {
  constructor(
    private readonly storage: DiskStorage,
    private readonly functions: Lazy<Functions>,
    private readonly log: Log,
  ) {}

  /** Resolves once the message is on disk. */
  async send(queue: string, text: string): Promise<void> {
    const id = `${Date.now()}-${randomUUID()}`;
    const release = this.#lock(id);
    try {
      await this.storage.put(keyOf(queue, id), toDocument({ text, deliveries: 0 }));
    } catch (error) {
      release?.();
      throw error;
    }
    void this.#process(queue, id, release);
  }

  serve(): void {
    const scan = async (): Promise<void> => {
      for (const queue of (await this.functions()).queues.keys()) {
        for (const name of (await this.storage.list(`engine/queues/${queue}`)).names) {
          const id = name.replace(/\.json$/, "");
          await this.#process(queue, id, this.#lock(id));
        }
      }
    };
    setInterval(() => scan().catch((error) => this.log(messageOf(error))), RESCAN_MS).unref();
  }

  async #process(queue: string, id: string, release: Release | undefined): Promise<void> {
    if (!release) return;
    try {
      const key = keyOf(queue, id);
      const message = await orDamage(getDocument<Message>(this.storage, key, SHAPE));
      if (message instanceof DamagedError) {
        await this.storage.put(keyOf(`${queue}-poison`, id), (await this.storage.get(key)) ?? "");
        this.log(`Message ${id} goes to ${queue}-poison: ${key} ${message.flaw}.`);
      } else if (message && !(await this.#isHandled(queue, id, message))) {
        await this.storage.put(keyOf(`${queue}-poison`, id), toDocument(message));
      }
      await this.storage.remove(key);
    } catch (error) {
      this.log(`Message ${id} of ${queue} has been left for later: ${messageOf(error)}`);
    } finally {
      release();
    }
  }

  async #isHandled(queue: string, id: string, message: Message): Promise<boolean> {
    const functions = await this.functions();
    const name = functions.queues.get(queue) ?? "";
    while (message.deliveries < MOST_DELIVERIES) {
      // Counted first, so that a message which kills its process also ends up in the poison queue.
      message.deliveries++;
      await this.storage.put(keyOf(queue, id), toDocument(message));
      const metadata = { id, dequeueCount: message.deliveries };
      if (
        await functions.invoke(name, parsedIfJson(message.text), metadata).then(
          () => true,
          () => false,
        )
      )
        return true;
    }
    return false;
  }

  #lock(id: string): Release | undefined {
    return this.storage.tryLock(`locks/message-${id}`);
  }
}

function keyOf(queue: string, id: string): string {
  return `engine/queues/${queue}/${id}.json`;
}

/** As the SDK hands a message to a function. */
function parsedIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
