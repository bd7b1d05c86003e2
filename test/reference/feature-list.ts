// A feature list is read leniently and has no schema, so its tables come from the reader's own lists of keys and words.

import { CATEGORY_KEYS, DEPENDENCY_KEYS, ID_KEYS, PRIORITY_KEYS } from "../../src/jobs/features/list.js";
import {
  DESCRIPTION_KEYS,
  GROUP_KEYS,
  LIST_KEYS,
  STATUS_KEYS,
} from "../../src/jobs/features/list-entries.js";
import { PRIORITIES, STANDINGS, type Standing } from "../../src/jobs/features/list-words.js";
import { type Blocks, code, codes, table } from "./markdown.js";

/** A test reads each of these. */
export const SHAPES = {
  "An array": '[{"id": "F1", "description": "Loans are stored", "passes": false}]',
  "A wrapper": '{"project": "shelf", "features": [{"name": "Loans", "status": "todo"}]}',
  "Further lists whose key ends in `features`":
    '{"done_features": [{"name": "Books", "passes": true}], "features": [{"name": "Loans"}]}',
  "A map by id": '{"features": {"F1": {"name": "Loans", "passes": false}}}',
  "A map of statuses": '{"features": {"login": false}}',
  "A map of categories": '{"features": {"lending": [{"name": "Loans"}]}}',
  "Nested groups": '{"phases": [{"name": "Setup", "features": [{"name": "Loans"}]}]}',
};

/** A test checks that each of these reaches the agent. */
export const DETAIL_KEYS = ["steps", "acceptance_criteria", "requirements", "verification", "notes", "files"];

const STANDING_NAMES: Record<Standing, string> = {
  passing: "It passes",
  open: "It is unfinished",
  set_aside: "It is not to be worked on",
};

export function featureListSection(): Blocks {
  return [
    "## feature_list.json",
    "This file is at the top of a repository, and `sixphase features --list` shows what was read from it. " +
      "It is JSON in UTF-8 or UTF-16, and may have a BOM, comments, trailing commas and any line endings. " +
      "A list is refused, with the line, for a duplicate id, a dependency cycle, a dependency that is not in the list, an unknown status word, or a feature that nothing describes.",
    "### Shapes of a list",
    table(
      ["Shape", "Example"],
      Object.entries(SHAPES).map(([shape, example]) => [shape, code(example)]),
    ),
    `A wrapper has its features under one of ${codes(LIST_KEYS)}, or its groups under one of ${codes(GROUP_KEYS)}. ` +
      "One with none of these keys is searched for objects that have a status.",
    "### Fields of a feature",
    "Keys match in any case and with any separator, so `dependsOn` and `depends_on` are both `dependson`. Of several keys, the first that is named here wins.",
    table(
      ["Field", "Keys", "Meaning"],
      [
        ["Id", codes(ID_KEYS), "The default is its key in a map, or else its position in the file, from 1."],
        [
          "Description",
          codes(DESCRIPTION_KEYS),
          "The default is its first detail, or else an id with no digits.",
        ],
        [
          "Status",
          codes(STATUS_KEYS),
          "A feature with none is unfinished. Beside `passes`, a `status` can only set an unfinished feature aside.",
        ],
        ["Category", codes(CATEGORY_KEYS), "The default is the name of its group."],
        [
          "Priority",
          codes(PRIORITY_KEYS),
          "It is a number, `P0`, `P1` and so on, or a word. Lower goes first. A feature with none, or with an unknown word, goes last.",
        ],
        [
          "Dependencies",
          codes(DEPENDENCY_KEYS),
          "They are ids or unique names, in an array or separated by commas.",
        ],
        [
          "Details",
          `${codes(DETAIL_KEYS)} and the like`,
          "The agent is given all of these, and the feature's other names.",
        ],
      ],
    ),
    "### Status and priority words",
    "Case and separators do not matter. When a feature passes, only that one value in the file changes. " +
      "A word becomes the one that most passing features have, or else the last word for a pass in the list's legend, or else its own counterpart.",
    table(
      ["Status", "Words"],
      wordsBy(STANDINGS, (standing) => STANDING_NAMES[standing]),
    ),
    table(["Priority", "Words"], wordsBy(PRIORITIES, String)),
  ];
}

function wordsBy<Meaning>(
  words: ReadonlyMap<string, Meaning>,
  name: (meaning: Meaning) => string,
): string[][] {
  return [...new Set(words.values())].map((meaning) => [
    name(meaning),
    codes([...words.keys()].filter((word) => word && words.get(word) === meaning)),
  ]);
}
