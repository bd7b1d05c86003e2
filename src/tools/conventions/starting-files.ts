import { posix } from "node:path";
import type { RunSpec } from "../../runs/spec.js";
import { isFreelyReadable } from "../../safety/guards/readable.js";
import type { Objects } from "../../workspace/git/history.js";

const SYMLINK = "120000";
const SUBMODULE = "160000";
const MOST_LINKS = 8;
const MOST_BYTES = 1024 * 1024;

/** Reads a file as the run's starting commit has it, so that no agent writes its own instructions. */
export async function readAtStart(history: Objects, { source }: RunSpec, path: string): Promise<Buffer> {
  const options = { maxBytes: MOST_BYTES };
  return (await history.git.bytes(["cat-file", "blob", `${source.tree}:${path}`], options)).subarray(
    0,
    MOST_BYTES,
  );
}

/** The files of the commit that a run starts at. */
export class StartingFiles {
  private constructor(
    private readonly history: Objects,
    private readonly spec: RunSpec,
    private readonly modes: Map<string, string>,
  ) {}

  static async of(history: Objects, spec: RunSpec): Promise<StartingFiles> {
    const lines = await history.git.list(["ls-tree", "-r", "-z", spec.source.tree]);
    const modes = lines.map((line) => [line.slice(line.indexOf("\t") + 1), line.slice(0, 6)] as const);
    return new StartingFiles(history, spec, new Map(modes.filter(([, mode]) => mode !== SUBMODULE)));
  }

  get paths(): string[] {
    return [...this.modes.keys()];
  }

  has(path: string): boolean {
    return this.modes.has(path);
  }

  read(path: string): Promise<Buffer> {
    return readAtStart(this.history, this.spec, path);
  }

  mayShow(path: string): boolean {
    return isFreelyReadable(this.spec, path);
  }

  /** Where a path leads. Repositories often link one program's file or folder to another's. */
  async resolve(path: string, linksLeft: number = MOST_LINKS): Promise<string | undefined> {
    const parts = path.split("/");
    const end =
      parts.findIndex((_, index) => this.modes.get(parts.slice(0, index + 1).join("/")) === SYMLINK) + 1;
    if (end === 0) return path;
    const link = parts.slice(0, end).join("/");
    const target = (await this.read(link)).toString();
    if (linksLeft === 0 || posix.isAbsolute(target)) return undefined;
    const next = posix.join(posix.dirname(link), target, ...parts.slice(end));
    return this.resolve(next.replace(/\/$/, ""), linksLeft - 1);
  }

  namesIn(folder: string): string[] {
    const below = this.paths.filter((path) => path.startsWith(`${folder}/`));
    return [...new Set(below.map((path) => path.slice(folder.length + 1).replace(/\/.*/s, "")))];
  }
}
