import { isUtf8 } from "node:buffer";
import { readdir, readFile } from "node:fs/promises";
import { basename, dirname, extname, join, relative, resolve } from "node:path";
import { parseLayers, parseYamlFile } from "../../config/yaml-file.js";
import { hasCode, messageOf, UserError } from "../../errors.js";
import { packageRoot } from "../../package.js";
import type { Upload } from "../../runs/uploads.js";
import { ifExists } from "../../system/files.js";
import { isRemote } from "../../workspace/git/location.js";
import { type Files, type StartEvaluation, suiteFileSchema, type Task } from "./suite.js";

export const SHIPPED_SUITES = join(packageRoot, "suites");

/** Reads a suite file and the folders that it names into a request that any service can take. */
export async function readSuite(argument: string): Promise<StartEvaluation> {
  const path = argument === "starter" ? join(SHIPPED_SUITES, "starter.yaml") : resolve(argument);
  const file = parseYamlFile(argument, await readSuiteFile(path));
  const { tasks: written, setup, checks, hidden_checks, ...plan } = parseLayers(suiteFileSchema, [file]);
  const beside = (other: string): string => resolve(dirname(path), other);
  const hide = [path];
  const tasks: Task[] = [];

  for (const { repo, files, attachments, hidden_files, solution, ...own } of written) {
    const contents = async (given: string | Files | undefined): Promise<Files | undefined> =>
      typeof given === "string" ? readFolder(beside(given), `${argument}: ${own.id}`) : given;
    hide.push(...[hidden_files, solution].filter((given) => typeof given === "string").map(beside));
    tasks.push({
      setup,
      checks,
      hidden_checks,
      ...own,
      repo: repo && (isRemote(repo) || repo.startsWith("file:") ? repo : beside(repo)),
      files: await contents(files),
      attachments: attachments && (await readAttachments(attachments, beside, `${argument}: ${own.id}`)),
      hidden_files: await contents(hidden_files),
    });
  }
  return { name: basename(path, extname(path)), ...plan, tasks, hide };
}

export async function readSuiteFile(path: string): Promise<Buffer> {
  try {
    return await readFile(path);
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENOTDIR", "EISDIR")) throw error;
    throw new UserError(`There is no file ${path}. Name a YAML suite, SWE-bench's .jsonl, or "starter".`);
  }
}

async function readAttachments(
  given: string[] | Record<string, string>,
  beside: (path: string) => string,
  where: string,
): Promise<Upload[]> {
  if (!Array.isArray(given))
    return Object.entries(given).map(([name, text]) => ({
      name,
      data: Buffer.from(text).toString("base64"),
    }));
  const read = async (path: string): Promise<Upload> => {
    const data = await readFile(beside(path), "base64").catch((error) => {
      throw new UserError(`${where}: attachments: ${path} cannot be read. ${messageOf(error)}`);
    });
    return { name: basename(path), data };
  };
  return Promise.all(given.map(read));
}

async function readFolder(folder: string, where: string): Promise<Files> {
  const entries = await ifExists(readdir(folder, { recursive: true, withFileTypes: true }));
  if (!entries) throw new UserError(`${where}: there is no folder ${folder}.`);
  const files: [string, string][] = [];
  for (const entry of entries.filter((each) => !each.isDirectory())) {
    const path = join(entry.parentPath, entry.name);
    const name = relative(folder, path);
    if (name.split("/").includes(".git")) continue;
    const bytes = entry.isFile() && (await readFile(path));
    if (!bytes || !isUtf8(bytes))
      throw new UserError(
        `${where}: ${path} is not a text file. Commit it, and use "repo" or "hidden_patch".`,
      );
    files.push([name, bytes.toString()]);
  }
  return Object.fromEntries(files.sort(([a], [b]) => (a < b ? -1 : 1)));
}
