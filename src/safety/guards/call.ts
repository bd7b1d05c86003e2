/** The traits of a tool that the layers go by. */
export interface Risks {
  /** It may change files. It waits for an approved plan, is skipped after a surprise, and ends in a checkpoint. */
  mutating?: true;
  /** It runs the repository's code, so it needs the sandbox or a person's approval. */
  runsCode?: true;
  /** Present if a call asks unless a rule allows it: its whole subject, or each part of it as a shell command. */
  needsRule?: "whole" | "shell";
  /** Why every call waits for a person. The tool then runs whatever they answer. */
  alwaysAsks?: string;
}

/** A call that has passed the schema layer, as the other layers see it. */
export interface Call {
  /** Names this one call among all of the run's, whatever id the model gave it. */
  key: string;
  tool: string;
  input: unknown;
  risks: Risks;
  /** The file or folder that it is about. */
  path?: string;
  /** What an approval rule's pattern is matched against, besides the path. */
  subjects: string[];
}

/** A read, a write or a command that a call amounts to. The operator's rules and hooks about those hold for it. */
export interface ImpliedCall {
  kind: "read" | "write" | "command";
  /** A real path from the root, or a shell command. */
  subject: string;
}

export const readOf = (path: string): ImpliedCall => ({ kind: "read", subject: path });
export const writeOf = (path: string): ImpliedCall => ({ kind: "write", subject: path });
export const commandOf = (command: string): ImpliedCall => ({ kind: "command", subject: command });
