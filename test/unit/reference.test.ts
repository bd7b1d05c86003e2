import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { readFeatureList } from "../../src/jobs/features/list.js";
import { packageRoot } from "../../src/package.js";
import { azdInputs } from "../reference/environment.js";
import { DETAIL_KEYS, SHAPES } from "../reference/feature-list.js";
import { fieldTable, jsonSchemaOf } from "../reference/fields.js";
import { anchor } from "../reference/markdown.js";
import { referencePages } from "../reference/pages.js";
import { GROUPS, INTERNAL } from "../reference/variables.js";

const PAGES = await referencePages();

test.for(Object.keys(PAGES))(
  'docs/reference/%s is current, or else "npm run reference" rewrites it',
  async (name) => {
    await expect(PAGES[name]).toMatchFileSnapshot(`../../docs/reference/${name}`);
  },
);

test("each link within the reference leads to one heading", () => {
  const broken = Object.entries(PAGES).flatMap(([name, text]) =>
    [...text.matchAll(/\]\((\w+\.md)?#([^)]*)\)/g)]
      .filter(
        ([, file = name, target]) =>
          PAGES[file].match(/(?<=^#+ ).*/gm).filter((heading) => anchor(heading) === target).length !== 1,
      )
      .map(([link]) => `${name}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("a field with no description is refused, however deep it is", () => {
  const schema = z.object({
    steps: z
      .array(z.object({ name: z.string() }))
      .nullable()
      .describe("The steps."),
  });
  expect(() => fieldTable("A plan", jsonSchemaOf(schema), { kind: "output" })).toThrow(
    "A plan: steps[].name has no description",
  );
});

describe("what is said of feature_list.json", () => {
  test.for(Object.entries(SHAPES))("%s is read", ([, example]) => {
    expect(readFeatureList(Buffer.from(example)).at(-1)).toMatchObject({
      description: expect.stringMatching(/^(Loans|login)/),
      passes: false,
    });
  });

  test.for(DETAIL_KEYS)("%s is a detail", (key) => {
    const [feature] = readFeatureList(Buffer.from(JSON.stringify([{ name: "Loans", [key]: "More" }])));
    expect(feature.details).toEqual(["More"]);
  });
});

describe("the declared variables", () => {
  const declared = Object.assign({}, ...GROUPS.map(({ variables }) => variables));
  const names = [...Object.keys(declared), ...INTERNAL];
  const covers = (pattern, name) =>
    pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
  const source = ["src", "functions", "infra"]
    .flatMap((folder) => readdirSync(join(packageRoot, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"))
    .join("\n");
  const used = [...new Set(source.match(/\b(SIXPHASE|ANTHROPIC|LANGFUSE)_[A-Z]\w*/g))];

  test("include every one of Sixphase's that the source or the templates name", () => {
    expect(used).toContain("SIXPHASE_HOME");
    expect(used.filter((name) => !names.some((pattern) => covers(pattern, name)))).toEqual([]);
  });

  test("include none that nothing reads", () => {
    // These two are put together from the service's name.
    const unread = names.filter((name) => !source.includes(name.replace(/\*$|(blob|queue)ServiceUri$/, "")));
    expect(unread).toEqual([]);
  });

  test("have the defaults that the templates give", () => {
    const inputs = azdInputs().filter((input) => input.default);
    expect(inputs.length).toBeGreaterThan(5);
    for (const input of inputs) expect(declared[input.name].default, input.name).toBe(input.default);
  });
});
