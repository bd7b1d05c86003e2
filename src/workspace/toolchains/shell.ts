/** Makes any text one word of a shell command. Plain words stay bare. */
export function quote(text: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A path as one word that no program takes for an option. */
export function quotePath(path: string): string {
  return quote(path.startsWith("-") ? `./${path}` : path);
}

export function inFolder(folder: string, command: string): string {
  return folder ? `cd ${quotePath(folder)} && ${command}` : command;
}

/** Runs each step that is there, and stops at the first failure. */
export function steps(...commands: (string | false | undefined)[]): string {
  return commands.filter(Boolean).join(" && ");
}

/** A step whose failure does not matter. */
export function optional(command: string): string {
  return `{ ${command} || true; }`;
}
