import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { UserError } from "../../src/errors.js";
import { markPassing, readFeatureList } from "../../src/jobs/features/list.js";

const bytesOf = (list) => Buffer.from(typeof list === "string" ? list : JSON.stringify(list, null, 2));
const read = (list) => readFeatureList(bytesOf(list));
const mark = (list, id) => markPassing(bytesOf(list), id).toString();

const ENCODINGS = {
  "UTF-8": (text) => Buffer.from(text),
  "UTF-8 with a BOM": (text) => Buffer.from(`\uFEFF${text}`),
  "UTF-16LE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
  "UTF-16LE with no BOM": (text) => Buffer.from(text, "utf16le"),
};

describe("reading", () => {
  const a = { id: "a", description: "Sign in", passes: true };
  const b = { id: "b", description: "Sign out", passes: false };
  const keyed = {
    a: { description: "Sign in", passes: true },
    b: { description: "Sign out", passes: false },
  };

  test.each([
    ["a bare array", [a, b], null],
    ["a wrapper", { status: "active", phases: [{ name: "One", status: "done" }], features: [a, b] }, null],
    ["a wrapper with another key", { project: { name: "x", status: "active" }, backlog: [a, b] }, "backlog"],
    ["tasks", { summary: { passing: 1 }, tasks: [a, b] }, null],
    ["two lists", { completed_features: [a], features: [b] }, null],
    ["a map keyed by id", { features: keyed }, null],
    ["a bare map", { meta: { status: "draft" }, ...keyed }, null],
    ["a map of categories", { features: { auth: [a, b] } }, "auth"],
    [
      "categories",
      [
        { category: "auth", features: [a, b] },
        { category: "later", features: [] },
      ],
      "auth",
    ],
    ["items in groups", { features: [{ name: "auth", items: [a, b] }] }, "auth"],
    ["phases with a status", { phases: [{ name: "auth", status: "wip", tasks: [a, b] }] }, "auth"],
    ["modules in phases", { phases: { one: { modules: [{ name: "auth", features: keyed }] } } }, "auth"],
  ])("finds the features in %s", (_, list, category) => {
    expect(read(list)).toMatchObject([
      { ...a, category },
      { ...b, category },
    ]);
  });

  test.each([[[]], [{ features: [] }]])("%j has no features", (list) => {
    expect(read(list)).toEqual([]);
  });

  test("gives the agent the other names, the steps and the criteria, but not the evidence", () => {
    const feature = { title: "Loans", description: "Renew a loan", steps: ["Open", { click: "Renew" }] };
    const list = [{ ...feature, acceptanceCriteria: "Due later", evidence: "ran", area: "api", priority: 2 }];
    expect(read(list)).toEqual([
      {
        id: "1",
        description: "Renew a loan",
        category: "api",
        passes: false,
        details: ["Loans", "Open", '{ "click": "Renew" }', "Due later"],
        priority: 2,
        depends_on: [],
      },
    ]);
  });

  test("takes no part of a feature for a feature", () => {
    const ticked = [{ name: "part", passes: true }];
    const list = [
      { name: "x", steps: ticked },
      { name: "y", passes: false, tests: ticked },
    ];
    expect(read(list).map(({ description, passes }) => [description, passes])).toEqual([
      ["x", false],
      ["y", false],
    ]);
  });

  test("skips no member of a bare map", () => {
    const list = {
      summary: { name: "x", passes: false },
      tests: { name: "y", passes: true },
      more: { name: "z" },
    };
    expect(read(list).map(({ id }) => id)).toEqual(["summary", "tests", "more"]);
  });

  test("keeps numeric ids as written, and numbers the rest by position", () => {
    const list =
      '[{"id": 1.1, "name": "a"}, {"id": 1.10, "name": "b"}, {"name": "c"}, {"id": 7.0, "name": "d"}]';
    expect(read(list).map(({ id }) => id)).toEqual(["1.1", "1.10", "3", "7"]);
  });

  test("drops terminal codes and control characters from text", () => {
    expect(read([{ name: "\u001b[32mGreen\u001b[0m\0" }])[0].description).toBe("Green");
  });

  test("ranks priorities, with none last", () => {
    const priorities = ["P0", "critical", "High.", 1.5, "2", "medium", "低", undefined, "someday"];
    const ranks = read(priorities.map((priority) => ({ name: "x", priority }))).map(
      ({ priority }) => priority,
    );
    expect(ranks).toEqual([0, 0, 1, 1.5, 2, 2, 3, Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER]);
  });

  test.each([
    [{ depends_on: [1, "1", "b"] }, ["1", "b"]],
    [{ dependsOn: "1, b" }, ["1", "b"]],
    [{ dependencies: ["Sign out"] }, ["b"]],
    [{ "blocked-by": 1 }, ["1"]],
    [{ deps: [{ id: "b", why: "needs a session" }] }, ["b"]],
    [{ dependencies: "none" }, []],
    [{ dependencies: {} }, []],
    [{ dependencies: null }, []],
  ])("reads the dependencies in %j", (fields, expected) => {
    expect(read([{ id: 1, name: "One" }, b, { name: "x", ...fields }])[2].depends_on).toEqual(expected);
  });

  test.each([
    [{ status: "In-Progress" }, false, undefined],
    [{ state: "notStarted" }, false, undefined],
    [{ status: "COMPLETE" }, true, undefined],
    [{ passes: "true" }, true, undefined],
    [{ done: 1 }, true, undefined],
    [{ status: "Deprecated" }, false, "Deprecated"],
    [{ passes: false, status: "done" }, false, undefined],
    [{ passes: false, status: "blocked" }, false, "blocked"],
    [{ passes: true, status: "blocked" }, true, undefined],
  ])("reads the status in %j", (fields, passes, aside) => {
    const [feature] = read([{ name: "x", ...fields }]);
    expect([feature.passes, feature.set_aside]).toEqual([passes, aside]);
  });
});

describe("a list that cannot be trusted", () => {
  test.each([
    [
      '[{"id":1,"name":"a"},\n{"id":"1","name":"b"}]',
      /:2: feature "1" \("b"\): duplicate id: the feature on line 1/,
    ],
    ['[{"name":"a",\r\n"status":"doneish"}]', /:2: feature "1" \("a"\): status: unknown status "doneish"/],
    ['{"a":{"name":"x","status":"done"},"b":{"name":"y","status":"meh"}}', /feature "b" .*unknown status/],
    ['[{"name":"a","passes":2}]', /unknown status 2/],
    ['[{"name":"a","passes":{"unit":true}}]', /unknown status/],
    ['[{"name":"a","deps":["z"]}]', /feature "1" .*dependency "z" is not in the list/],
    ['[{"name":"a"},{"name":"a"},{"name":"b","deps":["a"]}]', /feature "3" .*names several features/],
    ['[{"name":"a","deps":[1]}]', /cycle: 1 -> 1\./],
    [
      '[{"name":"a","deps":[2]},\n{"name":"b","deps":[3]},{"name":"c","deps":[2]}]',
      /:2: .*cycle: 2 -> 3 -> 2\./,
    ],
    ['[{"id":"F1","passes":false}]', /feature "F1": nothing says what it is/],
    ['["width", "height"]', /"width" is not a feature/],
    ['{"name": "shop"}', /no features were found/],
    ['[{"name":"a"}\n{"name":"b"}]', /:2: not valid JSON: comma expected/],
    ["", /the file is empty/],
    [Buffer.from('[\n{"name":"Préstamo"}]', "latin1"), /:2: .*Save the file as UTF-8/],
  ])("%s is refused", (list, message) => {
    const attempt = () => readFeatureList(Buffer.from(list));
    expect(attempt).toThrow(UserError);
    expect(attempt).toThrow(/^feature_list\.json:\d+: /);
    expect(attempt).toThrow(message);
  });

  test("is refused when nested without end", () => {
    expect(() => read("[".repeat(50_000))).toThrow(/nested more than/);
  });
});

describe("marking a pass", () => {
  test.each([
    [false, true],
    [null, true],
    [0, 1],
    ["false", "true"],
    ["pending", "done"],
    ["failing", "passing"],
    ["TODO", "DONE"],
    ["Not Implemented", "Implemented"],
    ["未开始", "已完成"],
    ["pendiente", "completado"],
  ])("turns %j into %j where nothing passes yet", (before, after) => {
    expect(JSON.parse(mark([{ name: "x", passes: before }], "1"))[0].passes).toBe(after);
  });

  test("uses the word that most passing features have", () => {
    const list = ["verified", "完成", "完成", "pending"].map((status) => ({ name: "x", status }));
    expect(JSON.parse(mark(list, "4"))[3].status).toBe("完成");
  });

  test.each([
    { status_legend: { not_started: "Not begun", passing: "Checked" } },
    { rules: { valid_status: ["not_started", "implemented", "passing", "blocked"] } },
  ])("takes the word from %j where nothing passes yet", (legend) => {
    const list = { ...legend, features: [{ name: "x", status: "not_started" }] };
    expect(JSON.parse(mark(list, "1")).features[0].status).toBe("passing");
  });

  test.each([
    ['[{"name":"x","status":"todo","passes":false}]', "1", '[{"name":"x","status":"todo","passes":true}]'],
    ['{"features": {"login": false, "x": true}}', "login", '{"features": {"login": true, "x": true}}'],
    ['[{"name":"x","status":"verified"}]', "1", '[{"name":"x","status":"verified"}]'],
    ['[{\r\n\t"name": "x", // why\r\n}]', "1", '[{\r\n\t"name": "x",\r\n\t"passes": true, // why\r\n}]'],
    [
      '[{"name":"x","State":"Done"}, { "name": "y" }]',
      "2",
      '[{"name":"x","State":"Done"}, { "name": "y", "State": "Done" }]',
    ],
  ])("edits %j in place", (before, id, after) => {
    expect(mark(before, id)).toBe(after);
  });

  test("names a feature that is not there", () => {
    expect(() => mark([{ name: "x" }], "2")).toThrow('there is no feature "2"');
  });

  test("changes that one value and keeps every other byte", () => {
    const lists = fc.record({
      features: fc.array(fc.record({ name: fc.string({ unit: "binary" }), passes: fc.boolean() }), {
        minLength: 1,
      }),
      words: fc.constantFrom(
        ["passes", "false", "true"],
        ["passes", "0", "1"],
        ["status", '"pending"', '"done"'],
        ["状态", '"未完成"', '"已完成"'],
      ),
      gap: fc.constantFrom("", " ", "\n  ", "\r\n\t", ' /* "passes": false 🙂 */ ', " // é\r\n"),
      comma: fc.constantFrom("", ","),
      isWrapped: fc.boolean(),
      encode: fc.constantFrom(...Object.values(ENCODINGS)),
      pick: fc.nat(),
    });
    const property = fc.property(
      lists,
      ({ features, words: [key, no, yes], gap, comma, isWrapped, encode, pick }) => {
        const write = (list) => {
          const items = list.map(
            ({ name, passes }) =>
              `{${gap}"name":${JSON.stringify(`x${name}`)},"${key}":${gap}${passes ? yes : no}${gap}${comma}}`,
          );
          const array = `[${items.join(`,${gap}`)}${comma}]`;
          return encode(isWrapped ? `{"features":${gap}${array}}${gap}` : array);
        };
        const index = pick % features.length;
        const expected = write(features.with(index, { ...features[index], passes: true }));
        expect(markPassing(write(features), String(index + 1)).equals(expected)).toBe(true);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("5,000 features", () => {
  const chain = Array.from({ length: 5000 }, (_, index) => ({
    id: index,
    description: `Feature ${index}`,
    depends_on: index < 4999 ? [index + 1] : [],
    passes: false,
  }));

  test("in one chain are read and marked", () => {
    const features = readFeatureList(markPassing(bytesOf(chain), "4999"));
    expect(features).toHaveLength(5000);
    expect(features.filter(({ passes }) => passes)).toMatchObject([{ id: "4999" }]);
  });

  test("in one cycle get a short message", () => {
    const cycle = chain.with(4999, { ...chain[4999], depends_on: [0] });
    expect(() => read(cycle)).toThrow("6 -> 7 -> (4991 more) -> 4999 -> 0.");
  });
});
