import { lstat, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Run } from "../runs/run.js";
import { ifExists } from "../system/files.js";
import type { Checkout } from "../workspace/checkouts/checkout.js";
import { OutOfBounds, type Place } from "../workspace/commands/boundary.js";
import { MOST_BYTES_FROM_A_COMMAND, tooLarge } from "../workspace/commands/command-changes.js";
import type { Call } from "./guards/call.js";
import { Denial } from "./guards/denial.js";
import { protectedFiles } from "./guards/protected-files.js";
import type { Secrets } from "./guards/secrets.js";

interface Files {
  run: Run;
  checkout: Checkout;
}

/** Checks the file or folder that a call is about to touch, and resolves to where it really is. */
export async function validate({ path, risks }: Call, files: Files): Promise<Place | undefined> {
  if (path === undefined) return undefined;
  const place = await files.checkout.resolve(path).catch((error) => {
    throw error instanceof OutOfBounds ? new Denial("validation", error.message) : error;
  });
  if (risks.mutating) await requireWritable([place.relative], files);
  else requireUnprotected([place.relative], files);
  return place;
}

/** What a command changed can be known only afterwards. It must pass the same tests as a write. */
export async function validateChanges(
  paths: readonly string[],
  context: Files & { secrets: Secrets },
): Promise<void> {
  const { checkout, run, secrets } = context;
  await requireWritable(paths, context);
  const garbled = paths.find((path) => path.includes("\ufffd"));
  if (garbled)
    throw new Denial("validation", `The name of ${garbled} is not UTF-8, so it cannot be committed.`);
  let bytes = 0;
  for (const path of paths) {
    const info = await ifExists(lstat(join(checkout.root, path)));
    if (!info?.isFile()) continue;
    bytes += info.size;
    if (bytes > MOST_BYTES_FROM_A_COMMAND) {
      throw new Denial("validation", tooLarge(path));
    }
    const after = await readFile(join(checkout.root, path), "latin1");
    if (secrets.find(after).length === 0) continue;
    const before = await checkout.history
      .read(run.progress.checkpoint.tree, path)
      .catch(() => Buffer.alloc(0));
    const [secret] = secrets.addedBy(before.toString("latin1"), after);
    if (secret) throw new Denial("validation", `The command put a secret (${secret.kind}) in ${path}.`);
  }
}

function requireUnprotected(paths: readonly string[], { run }: Files): void {
  const path = paths.find(protectedFiles(run.spec.guardrails));
  if (path) throw new Denial("validation", `${path} is a protected file, which may hold secrets.`);
}

export async function requireWritable(paths: readonly string[], context: Files): Promise<void> {
  requireUnprotected(paths, context);
  const { frozen } = context.run.plan;
  const path =
    frozen &&
    paths.find((path) => frozen.files.some((file) => `${path.toLowerCase()}/`.startsWith(`${file}/`)));
  if (path) throw new Denial("validation", `${path} ${frozen.reason}. No agent may change it.`);
  for (const submodule of await context.checkout.submodules()) {
    if (paths.some((path) => `${path}/`.startsWith(`${submodule}/`))) {
      throw new Denial("validation", `${submodule} is a submodule, which this run cannot change.`);
    }
  }
}

/** For input that is about to leave Sixphase's hands. */
export function requireNoSecret(input: unknown, secrets: Secrets): void {
  const json = JSON.stringify(input);
  if (JSON.stringify(secrets.redactAll(JSON.parse(json))) !== json)
    throw new Denial("validation", "The input holds a secret.");
}
