import { randomUUID } from "node:crypto";
import { type FileHandle, link, mkdir, open, readdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, ifExists, messageOf } from "../errors.js";
import { withLock } from "../system/file-lock.js";
import { Turns } from "../system/turns.js";
import type { Cursor, Listing, LogPage, Storage } from "./storage.js";

const FULL_RETRY_MS = 500;

/** Objects are files, and logs are files of JSON lines. Any number of processes can share the folder. */
export class DiskStorage implements Storage {
  readonly pollMs = 200;
  readonly #turns = new Turns();

  constructor(
    readonly root: string,
    private readonly log: (line: string) => void = () => {},
  ) {}

  get(key: string): Promise<Buffer | undefined> {
    return ifExists(readFile(join(this.root, key)));
  }

  put(key: string, data: Buffer | string): Promise<void> {
    return this.#place(key, data, rename);
  }

  async create(key: string, data: Buffer | string): Promise<boolean> {
    try {
      await this.#place(key, data, link);
      return true;
    } catch (error) {
      if (hasCode(error, "EEXIST")) return false;
      throw error;
    }
  }

  async readLog(key: string, cursor: Cursor): Promise<LogPage> {
    const path = join(this.root, key);
    const page = await ifExists(
      withFile(path, "r", async (file) => parseLog(path, await tail(file, cursor), cursor)),
    );
    return page ?? { records: [], cursor };
  }

  appendLog(key: string, cursor: Cursor, record: object): Promise<Cursor | undefined> {
    const path = join(this.root, key);
    const line = Buffer.from(`${JSON.stringify(record)}\n`);
    const append = async (): Promise<Cursor | undefined> => {
      if (cursor === 0) {
        await makeFolder(dirname(path));
        await withFile(path, "a", () => syncFolder(dirname(path)));
      }
      return withFile(path, "r+", async (file) => {
        const rest = await tail(file, cursor);
        if (parseLog(path, rest, cursor).records.length > 0) return undefined;
        if (rest.length > 0) await file.truncate(cursor);
        // Under the lock still, since a reader may have seen the whole line before its sync failed.
        await this.#whenThereIsRoom(key, () => writeAt(file, line, cursor));
        return cursor + line.length;
      });
    };
    return this.#whenThereIsRoom(key, () => this.exclusive(`append/${key}`, append));
  }

  async list(folder: string, page?: { limit: number; from?: string }): Promise<Listing> {
    const all = (await ifExists(readdir(join(this.root, folder)))) ?? [];
    const names = all.filter((name) => !name.startsWith(".") && name >= (page?.from ?? "")).sort();
    return page ? { names: names.slice(0, page.limit), next: names[page.limit] } : { names };
  }

  remove(key: string): Promise<void> {
    return rm(join(this.root, key), { recursive: true, force: true });
  }

  exclusive<T>(name: string, work: () => Promise<T>): Promise<T> {
    return this.#turns.take(name, () => withLock(join(this.root, "locks", encodeURIComponent(name)), work));
  }

  /** A record may hold a reply that has been paid for. Failing would drop it, and the retry would pay again. */
  async #whenThereIsRoom<T>(key: string, write: () => Promise<T>): Promise<T> {
    for (let tries = 0; ; tries++) {
      try {
        return await write();
      } catch (error) {
        if (!hasCode(error, "ENOSPC", "EDQUOT")) throw error;
        if (tries % 120 === 0)
          this.log(`Waiting for room in ${this.root} to write ${key}: ${messageOf(error)}`);
        await sleep(FULL_RETRY_MS);
      }
    }
  }

  /** Writes and syncs a draft, and only then gives it its name. */
  async #place(key: string, data: Buffer | string, name: typeof rename): Promise<void> {
    const path = join(this.root, key);
    const draft = join(dirname(path), `.${randomUUID()}`);
    await makeFolder(dirname(path));
    try {
      await withFile(draft, "wx", async (file) => {
        await file.writeFile(data);
        await file.datasync();
      });
      await name(draft, path);
      await syncFolder(dirname(path));
    } finally {
      await rm(draft, { force: true });
    }
  }
}

/** A crash can tear the last record, which was then never acknowledged. Damage anywhere else is an error. */
function parseLog(path: string, bytes: Buffer, cursor: Cursor): LogPage {
  const records: unknown[] = [];
  let start = 0;
  for (let end = bytes.indexOf("\n"); end >= 0; end = bytes.indexOf("\n", start)) {
    try {
      records.push(JSON.parse(bytes.toString("utf8", start, end)));
    } catch {
      if (bytes.indexOf("\n", end + 1) < 0) break;
      throw new Error(`${path} is damaged at byte ${cursor + start}. It has been left as it is.`);
    }
    start = end + 1;
  }
  return { records, cursor: cursor + start };
}

async function writeAt(file: FileHandle, bytes: Buffer, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; ) {
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
  await file.datasync();
}

async function tail(file: FileHandle, from: number): Promise<Buffer> {
  const length = (await file.stat()).size - from;
  if (length <= 0) return Buffer.alloc(0);
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, from);
  return buffer.subarray(0, bytesRead);
}

async function withFile<T>(path: string, flags: string, use: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path, flags, 0o600);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

/** A new name is durable only once the folder that holds it has been synced. */
async function makeFolder(path: string): Promise<void> {
  const firstMade = await mkdir(path, { recursive: true, mode: 0o700 });
  for (let made = path; firstMade && made.length >= firstMade.length; made = dirname(made)) {
    await syncFolder(dirname(made));
  }
}

function syncFolder(path: string): Promise<void> {
  return withFile(path, "r", (folder) => folder.sync());
}
