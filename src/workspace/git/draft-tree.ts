import { rm } from "node:fs/promises";
import { join } from "node:path";
import { GitError } from "./git.js";
import type { History } from "./history.js";

const DOES_NOT_FIT =
  /conflict|does not apply|does not exist in index|already exists|appears as both|wrong type/;

/** A tree being put together in an index of its own, with no files on disk. */
export class DraftTree {
  readonly #env: { GIT_INDEX_FILE: string };

  private constructor(private readonly history: History) {
    this.#env = { GIT_INDEX_FILE: join(history.gitFolder, "draft-index") };
  }

  static async from(history: History, tree: string): Promise<DraftTree> {
    const draft = new DraftTree(history);
    await rm(`${draft.#env.GIT_INDEX_FILE}.lock`, { force: true });
    await draft.#git(["read-tree", tree]);
    return draft;
  }

  /** Merges a patch three ways, and says whether it fitted. */
  async merge(patch: Buffer): Promise<boolean> {
    try {
      await this.#git(["apply", "--cached", "--3way", "--whitespace=nowarn"], patch);
      return true;
    } catch (error) {
      if (error instanceof GitError && DOES_NOT_FIT.test(error.message)) return false;
      throw error;
    }
  }

  /** Replaces a file's content, byte for byte, and keeps its mode. A new file gets `newMode`. */
  async replace(path: string, content: Buffer, newMode = "100644"): Promise<void> {
    const [mode] = (await this.#git(["ls-files", "--stage", "--", path])).split(" ");
    const blob = await this.#git(["hash-object", "-w", "--no-filters", "--stdin"], content);
    await this.#git(["update-index", "--add", "--cacheinfo", `${mode || newMode},${blob},${path}`]);
  }

  /** Makes the paths as another tree has them, or lacks them, whatever is in their way. */
  async take(tree: string, paths: readonly string[]): Promise<void> {
    const wanted = new Set(paths);
    const entries = (await this.history.git.list(["ls-tree", "-r", "-z", tree])).filter((entry) =>
      wanted.has(entry.slice(entry.indexOf("\t") + 1)),
    );
    const removals = [...wanted].map((path) => `0 ${"0".repeat(tree.length)}\t${path}`);
    const input = [...removals, ...entries].map((line) => `${line}\0`).join("");
    await this.#git(["update-index", "-z", "--index-info"], Buffer.from(input));
  }

  write(): Promise<string> {
    return this.#git(["write-tree"]);
  }

  #git(args: readonly string[], input?: Buffer): Promise<string> {
    return this.history.git.text(args, { env: this.#env, input });
  }
}
