import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { type Script, type ScriptedTurn, scriptedModel } from "sixphase";
import { openAgent } from "./agent.js";
import { openCatalog } from "./catalog.js";

const folder = mkdtempSync(join(tmpdir(), "retrieval-"));
const catalog = openCatalog(join(folder, "catalog.db"));
after(() => {
  catalog.close();
  rmSync(folder, { recursive: true });
});

const TORCH = { sku: "EL-120", name: "Torch, 300 lumens", cents: 1490 };
const search = (words: string): ScriptedTurn => ({ plan: `Try ${words}.`, calls: [["search", { words }]] });
const answer = (...products: object[]): ScriptedTurn => ({ plan: "Answer.", answer: { products } });

async function ask(script: Script) {
  const model = scriptedModel(script);
  const agent = await openAgent(catalog, join(folder, "runs"), model);
  let thoughts = "";
  try {
    const products = await agent.ask("Do you sell flashlights?", (text) => {
      thoughts += text;
    });
    return { products, thoughts, lastShown: model.views.at(-1)?.text ?? "" };
  } finally {
    await agent.close();
  }
}

test("tries other words after an empty search, and answers from the database", async () => {
  const { products, thoughts } = await ask(({ results }) => {
    const found = results.at(-1)?.output;
    if (found === undefined) return search("flashlight");
    return found === "Nothing was found." ? search("torch") : answer(...JSON.parse(found));
  });
  assert.deepEqual(products, [TORCH]);
  assert.equal(thoughts, "Try flashlight.Try torch.Answer.");
});

test("sends back a price that no row had, and a row that no search returned", async () => {
  const plunger = { sku: "PL-330", name: "Sink plunger", cents: 650 };
  const { products, lastShown } = await ask([
    search("torch"),
    answer({ ...TORCH, cents: 990 }),
    answer(TORCH, plunger),
    answer(TORCH),
  ]);
  assert.match(lastShown, /No search returned .*990.*No search returned .*PL-330/s);
  assert.deepEqual(products, [TORCH]);
});

test("accepts that there is nothing only after a second search", async () => {
  const { products, lastShown } = await ask([search("flashlight"), answer(), search("lantern"), answer()]);
  assert.match(lastShown, /Try other words before you give up/);
  assert.deepEqual(products, []);
});

test("stops after five steps", async () => {
  let steps = 0;
  const endless = ask(({ iteration }) => {
    steps = iteration;
    return search(`flashlight ${iteration}`);
  });
  await assert.rejects(endless, /max_iterations/);
  assert.equal(steps, 5);
});

test("takes the model's words as text, and never as SQL or as a query", () => {
  for (const words of ["torch OR plunger", "name:torch", "tor*", "'; DROP TABLE products; --", '"', ""])
    assert.deepEqual(catalog.search(words), [], words);
  assert.deepEqual(catalog.search('("torch'), [TORCH]);
});
