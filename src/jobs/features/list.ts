import { hash } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
import type { Node } from "jsonc-parser";
import { UserError } from "../../errors.js";
import { findCycle } from "./list-dependencies.js";
import { DESCRIPTION_KEYS, type Entry, findEntries, STATUS_WORD_KEYS } from "./list-entries.js";
import {
  errorAt,
  FEATURE_LIST,
  type ListFile,
  lineAt,
  named,
  parseListFile,
  propertiesOf,
} from "./list-file.js";
import { passEdit } from "./list-mark.js";
import { rankOf, standingOf } from "./list-words.js";

export { FEATURE_LIST };

export interface Feature {
  /** The 1-based position, if the feature has no id. */
  id: string;
  description: string;
  category: string | null;
  passes: boolean;
  /** Further text for the agent: other names, steps, acceptance criteria, notes. */
  details: string[];
  /** Lower comes first, and a feature with none comes last. */
  priority: number;
  depends_on: string[];
  /** The status word, if the list says not to work on this feature. */
  set_aside?: string;
  /** Present on the work that comes before the features, which is in no list. */
  prepares?: "list" | "foundation";
}

interface Listed {
  feature: Feature;
  entry: Entry;
}

export const ID_KEYS = ["id", "featureid", "taskid", "testid"];
export const CATEGORY_KEYS = ["category", "area", "type", "module", "categoria", "分类"];
export const PRIORITY_KEYS = ["priority", "prioridad", "优先级"];
export const DEPENDENCY_KEYS = [
  "dependson",
  "dependencies",
  "depends",
  "deps",
  "blockedby",
  "dependencias",
  "依赖",
];
const DETAIL_KEY =
  /steps|accept|criteri|behaviou?r|requirements|details|description|expected|^(verif(y|ication)|tests?|testcases|tasks|subtasks|notes?|spec|specpath|files|goal|scope|userstory|donewhen|definitionofdone|步骤|验收标准)$/;
const NO_DEPENDENCY = /^(none|n\/a|-|无|)$/i;
const NO_PRIORITY = Number.MAX_SAFE_INTEGER;

/** The features in file order. */
export function readFeatureList(bytes: Buffer): Feature[] {
  return read(parseListFile(bytes)).map(({ feature }) => feature);
}

/** Changes the one value that says whether each of these features passes, and keeps every other byte. */
export function markPassing(bytes: Buffer, ...ids: string[]): Buffer {
  const file = parseListFile(bytes);
  const list = read(file);
  const entries = list.map(({ entry }) => entry);
  const edits = ids.flatMap((id) => {
    const listed = list.find(({ feature }) => feature.id === id);
    if (!listed) throw new UserError(`${FEATURE_LIST}: there is no feature ${quote(id)}.`);
    return listed.feature.passes ? [] : passEdit(file, entries, listed.entry);
  });
  return file.edited(edits);
}

/** A feature whose text has been edited is a new feature, with no attempts against it. */
export function identityOf({ id, description, details }: Feature): string {
  return `${id}@${hash("sha256", JSON.stringify([description, details])).slice(0, 8)}`;
}

function read(file: ListFile): Listed[] {
  const list = findEntries(file).map((entry, index) => ({
    entry,
    feature: featureOf(file, entry, index + 1),
  }));
  const byId = new Map<string, Listed>();
  for (const listed of list) {
    const first = byId.get(listed.feature.id);
    if (first) {
      const line = lineAt(file.text, first.entry.node.offset);
      throw blame(
        file,
        listed,
        `duplicate id: the feature on line ${line} has it too. Give each an id of its own.`,
      );
    }
    byId.set(listed.feature.id, listed);
  }
  resolveDependencies(file, list, byId);

  const cycle = findCycle(list.map(({ feature }) => feature));
  const start = cycle[0] === undefined ? undefined : byId.get(cycle[0]);
  if (!start) return list;
  const shown =
    cycle.length > 10 ? [...cycle.slice(0, 8), `(${cycle.length - 9} more)`, cycle.at(-1)] : cycle;
  throw blame(
    file,
    start,
    `dependency cycle: ${[...shown, cycle[0]].join(" -> ")}. Remove one of these links.`,
  );
}

function featureOf(file: ListFile, entry: Entry, position: number): Feature {
  const texts = (keys: string[]): string[] =>
    named(entry.properties, keys).flatMap(({ value }) => scalarText(file, value) || []);
  const id = texts(ID_KEYS)[0] ?? entry.key;
  const names = texts(DESCRIPTION_KEYS);
  const furtherText = entry.properties
    .filter(({ name }) => DETAIL_KEY.test(name))
    .flatMap(({ value }) => linesOf(file, value));
  // An id such as "export-as-csv" says what to build, and one such as "F001" does not.
  const description =
    names[0] ?? furtherText[0] ?? (/\d/.test(id ?? "") && entry.properties.length > 0 ? undefined : id);
  if (description === undefined) {
    const message = `feature ${quote(id ?? String(position))}: nothing says what it is. Give it a "description".`;
    throw errorAt(file.text, entry.node.offset, message);
  }

  const feature: Feature = {
    id: id ?? String(position),
    description,
    category: texts(CATEGORY_KEYS)[0] ?? entry.group ?? null,
    passes: false,
    details: [...names.slice(1), ...furtherText].filter((text) => text !== description),
    priority: rankOf(texts(PRIORITY_KEYS)[0] ?? "") ?? NO_PRIORITY,
    depends_on: named(entry.properties, DEPENDENCY_KEYS).flatMap(({ value }) => referencesIn(file, value)),
  };
  return { ...feature, ...standing(file, { feature, entry }) };
}

function standing(file: ListFile, listed: Listed): Pick<Feature, "passes" | "set_aside"> {
  const { status, properties } = listed.entry;
  if (!status) return { passes: false };
  const { value } = status;
  const word = value.children ? undefined : String(value.value ?? "");
  const stated = word === undefined ? undefined : standingOf(word);
  if (!stated) {
    const found = file.text.slice(value.offset, value.offset + Math.min(value.length, 80));
    const advice = 'Use a word such as "done", "pending", "in_progress" or "blocked", or true or false.';
    throw blame(file, listed, `${status.key}: unknown status ${found}. ${advice}`, value);
  }
  if (stated === "passing") return { passes: true };

  // Beside a `passes` flag, a status word can still say to leave the feature alone.
  const aside = [status, ...named(properties, STATUS_WORD_KEYS)]
    .map((property) => scalarText(file, property.value))
    .find((text) => standingOf(text) === "set_aside");
  return aside ? { passes: false, set_aside: aside } : { passes: false };
}

/** Turns what each feature says it depends on into ids. Some lists refer to a feature by its name. */
function resolveDependencies(file: ListFile, list: readonly Listed[], byId: Map<string, Listed>): void {
  const byName = new Map<string, Listed | "several">();
  for (const listed of list) {
    for (const { value } of named(listed.entry.properties, ["name", "title", "description"])) {
      const name = scalarText(file, value);
      byName.set(name, (byName.get(name) ?? listed) === listed ? listed : "several");
    }
  }
  const find = (reference: string): Listed | "several" | undefined =>
    byId.get(reference) ?? byName.get(reference);

  for (const listed of list) {
    const ids = listed.feature.depends_on
      .flatMap((reference) => (find(reference) ? reference : reference.split(",").map((part) => part.trim())))
      .filter((reference) => find(reference) || !NO_DEPENDENCY.test(reference))
      .map((reference) => {
        const found = find(reference);
        if (found && found !== "several") return found.feature.id;
        const problem = found ? "names several features" : "is not in the list";
        throw blame(
          file,
          listed,
          `its dependency ${quote(reference)} ${problem}. Use a feature's id, or remove it.`,
        );
      });
    listed.feature.depends_on = [...new Set(ids)];
  }
}

function referencesIn(file: ListFile, node: Node): string[] {
  if (node.type === "array") return (node.children ?? []).flatMap((item) => referencesIn(file, item));
  return linesOf(file, named(propertiesOf(node), ID_KEYS)[0]?.value ?? node);
}

/** One line for each item of an array. Structured items stay JSON, which a model reads well. */
function linesOf(file: ListFile, node: Node): string[] {
  return (node.type === "array" ? (node.children ?? []) : [node]).flatMap((item) =>
    item.children?.length ? sourceOf(file, item).replace(/[\r\n]\s*/g, " ") : scalarText(file, item) || [],
  );
}

/** A number is taken as written, so that ids such as 1.1 and 1.10 stay apart. */
function scalarText(file: ListFile, node: Node): string {
  if (node.type === "number") return sourceOf(file, node).replace(/\.0+$/, "");
  if (node.type !== "string") return "";
  // This text ends up in terminals, commit messages and the environment of commands.
  return stripVTControlCharacters(node.value)
    .replace(/[^\P{Cc}\n\t]/gu, "")
    .toWellFormed()
    .trim();
}

function sourceOf(file: ListFile, node: Node): string {
  return file.text.slice(node.offset, node.offset + node.length);
}

function blame(file: ListFile, { feature, entry }: Listed, problem: string, node = entry.node): UserError {
  const about = feature.description === feature.id ? "" : ` (${quote(feature.description)})`;
  return errorAt(file.text, node.offset, `feature ${quote(feature.id)}${about}: ${problem}`);
}

function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
}
