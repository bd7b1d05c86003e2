import { isUtf8 } from "node:buffer";
import { normalize } from "node:path/posix";
import type { Client } from "../../api/client.js";
import type { RunFile } from "../../api/replies.js";
import { UserError } from "../../errors.js";
import { connect } from "../terminal/connection.js";
import { saveFiles } from "../terminal/save-files.js";
import { oneLine, plain, print, printJson, say, table } from "../terminal/terminal.js";

export interface FilesOptions {
  out?: string;
  json?: boolean;
}

/** Lists the files that a run has written, prints one, or saves one or all. */
export async function files(id: string, path: string | undefined, options: FilesOptions): Promise<number> {
  const { out, json } = options;
  if (out === "") throw new UserError('--out: name a folder, or "." for this one.');
  const { client } = await connect();
  const written = await client.files(id);
  const named = path === undefined ? undefined : find(written, path, id);
  if (named && out === undefined) return printFile(client, id, named.path, options);
  if (written.length === 0 && !json) say(`Run ${id} has written no files.`);

  if (out !== undefined) {
    const saved = await saveFiles(named ? [named] : written, out, (each) => client.file(id, each));
    if (json) printJson({ files: saved });
    else for (const { saved_to } of saved) print(oneLine(saved_to));
  } else if (json) printJson({ files: written });
  else if (written.length > 0)
    print(table([["BYTES", "PATH"], ...written.map((file) => [String(file.size), oneLine(file.path)])]));
  return 0;
}

function find(written: readonly RunFile[], path: string, id: string): RunFile {
  const found = written.find((file) => file.path === normalize(path));
  if (found) return found;
  throw new UserError(
    `Run ${id} has written no file ${JSON.stringify(path)}. List its files with: sixphase files ${id}`,
  );
}

async function printFile(client: Client, id: string, path: string, { json }: FilesOptions): Promise<number> {
  const bytes = Buffer.from(await client.file(id, path));
  if (json) printJson({ path, size: bytes.length, data: bytes.toString("base64") });
  else if (!process.stdout.isTTY) process.stdout.write(bytes);
  else if (isUtf8(bytes) && !bytes.includes(0)) print(plain(bytes.toString()).replace(/\n$/, ""));
  else throw new UserError(`${oneLine(path)} is not text. Pipe it, or save it with --out FOLDER.`);
  return 0;
}
