import type { Node } from "jsonc-parser";
import { errorAt, type ListFile, named, type Property, propertiesOf } from "./list-file.js";

/** Where one feature is written in the file. */
export interface Entry {
  node: Node;
  properties: Property[];
  /** The property that says whether it passes. */
  status: Property | undefined;
  /** Its key, in a map of features. */
  key: string | undefined;
  /** The name of the category, phase or module that it is listed under. */
  group: string | undefined;
}

/** In each of these lists, an earlier name wins over a later one. */
export const STATUS_WORD_KEYS = ["status", "state", "estado", "状态", "狀態", "상태"];
export const STATUS_KEYS = [
  ...["passes", "passed", "passing", "pass"],
  ...STATUS_WORD_KEYS,
  ...["done", "isdone", "completed", "complete", "verified", "implemented"],
];
export const DESCRIPTION_KEYS = [
  ...[
    "description",
    "name",
    "title",
    "feature",
    "featurename",
    "summary",
    "desc",
    "behavior",
    "behaviour",
    "task",
  ],
  ...["descripcion", "descripción", "nombre", "titulo", "描述", "名称"],
];
const FEATURE_KEYS = ["features", "featurelist"];
export const LIST_KEYS = [...FEATURE_KEYS, "tasks", "items", "stories", "userstories", "testcases", "tests"];
export const GROUP_KEYS = [
  "phases",
  "categories",
  "modules",
  "milestones",
  "epics",
  "sprints",
  "groups",
  "sections",
];
/** What a wrapper says about the list, which may mention a status without being a feature. */
const ABOUT_THE_LIST =
  /^([$].*|meta(data)?|project|summary|stat(istic)?s|rules|.*legend|(feature)?(schema|template))$/;
/** Parts of one feature, which some lists tick off one by one. */
const PART_OF_A_FEATURE = /steps|accept|criteri|evidence|verification/;

/** Finds the features in file order, however they are wrapped and grouped. */
export function findEntries(file: ListFile): Entry[] {
  const { root, text } = file;
  const entries = root.type === "array" ? inList(file, root, undefined) : inWrapper(file, root, undefined);
  if (entries.length > 0 || root.type === "array" || named(propertiesOf(root), LIST_KEYS).some(isList)) {
    return entries;
  }
  throw errorAt(
    text,
    root.offset,
    'no features were found. Write an array of them, or put one under "features".',
  );
}

function inWrapper(file: ListFile, wrapper: Node, group: string | undefined): Entry[] {
  const properties = propertiesOf(wrapper);
  const lists = named(properties, LIST_KEYS).filter((list) => isList(list) && !isFeature(list.value));
  const list = lists.find(({ value }) => value.children?.length);
  const groups = named(properties, GROUP_KEYS).filter(({ value }) => holdsObjects(value));

  if (list && (FEATURE_KEYS.includes(list.name) || !groups.some(({ value }) => holdsStatus(value)))) {
    // Finished features are often moved to a list of their own, and others still depend on them.
    const further = ({ name, value }: Property): boolean => name.endsWith("features") && holdsStatus(value);
    return properties
      .filter((property) => property === list || (property.name !== list.name && further(property)))
      .flatMap(({ value }) => inList(file, value, group));
  }
  if (groups.length > 0) return groups.flatMap(({ value }) => inList(file, value, group, LIST_KEYS));

  const hasFlag = (node: Node): boolean => statusIn(propertiesOf(node))?.name === "passes";
  const members = properties.filter(({ name, value }) => !ABOUT_THE_LIST.test(name) || hasFlag(value));
  const isMap = members.some(({ value }) => isFeature(value));
  return members
    .filter(({ value }) => holdsStatus(value) || (isMap && isDescribed(value)))
    .flatMap((member) => inMember(file, member, group, LIST_KEYS));
}

/** An array or a map. A member that has a list under one of `nestedKeys` is a group, even with a status of its own. */
function inList(file: ListFile, list: Node, group: string | undefined, nestedKeys = FEATURE_KEYS): Entry[] {
  if (list.type === "array") {
    return (list.children ?? []).flatMap((value) => inMember(file, { value }, group, nestedKeys));
  }
  const members = propertiesOf(list);
  if (members.some(isList)) {
    return members.filter(isList).flatMap((member) => inMember(file, member, group, nestedKeys));
  }
  return members.map((status) => ({ node: status.value, properties: [], status, key: status.key, group }));
}

function inMember(
  file: ListFile,
  { key, value: node }: { key?: string; value: Node },
  group: string | undefined,
  nestedKeys: string[],
): Entry[] {
  if (node.type === "array") return inList(file, node, key ?? group, nestedKeys);
  if (node.type !== "object") {
    const found = file.text.slice(node.offset, node.offset + Math.min(node.length, 60));
    const advice = 'Write each as {"description": "...", "passes": false}.';
    throw errorAt(file.text, node.offset, `${found} is not a feature. ${advice}`);
  }
  const properties = propertiesOf(node);
  const status = statusIn(properties);
  const hasList = (keys: string[]): boolean =>
    named(properties, keys).some(({ value }) => holdsObjects(value));
  const isEmptyGroup =
    status?.name !== "passes" &&
    named(properties, FEATURE_KEYS).some(({ value }) => value.children?.length === 0);
  const holdsFeatures = !status && (holdsStatus(node) || (hasList(LIST_KEYS) && !isDescribed(node)));
  const isGroup = isEmptyGroup || hasList(nestedKeys) || holdsFeatures;
  if (!isGroup) return [{ node, properties, status, key, group }];

  const label = named(properties, ["category", "name", "title", "module", "phase", "id"]).find(
    ({ value }) => value.type === "string",
  );
  return inWrapper(file, node, label?.value.value ?? key ?? group);
}

function statusIn(properties: readonly Property[]): Property | undefined {
  return named(properties, STATUS_KEYS)[0];
}

function isList({ value }: Property): boolean {
  return value.type === "array" || value.type === "object";
}

function valuesOf(node: Node): Node[] {
  return node.type === "object" ? propertiesOf(node).map(({ value }) => value) : (node.children ?? []);
}

function holdsObjects(node: Node): boolean {
  return valuesOf(node).some(({ type }) => type === "object" || type === "array");
}

function isDescribed(node: Node): boolean {
  return named(propertiesOf(node), DESCRIPTION_KEYS).some(({ value }) => value.type === "string");
}

/** A count such as `"passing": 12` makes no feature. An unknown word does, so that it is reported and not skipped. */
function isFeature(node: Node): boolean {
  const status = statusIn(propertiesOf(node))?.value;
  if (!status || status.children) return false;
  return status.type === "boolean" || status.type === "string" || isDescribed(node);
}

function holdsStatus(node: Node): boolean {
  if (node.type === "array") return valuesOf(node).some(holdsStatus);
  const inside = ({ name, value }: Property): boolean =>
    !(PART_OF_A_FEATURE.test(name) && isDescribed(node)) && holdsStatus(value);
  return isFeature(node) || propertiesOf(node).some(inside);
}
