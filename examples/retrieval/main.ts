import { mkdirSync } from "node:fs";
import { openAgent } from "./agent.js";
import { openCatalog } from "./catalog.js";

const [question] = process.argv.slice(2);
if (!question) {
  console.error('Usage: npm start -- "QUESTION"');
  process.exit(2);
}

mkdirSync("data", { recursive: true });
const catalog = openCatalog("data/catalog.db");
const agent = await openAgent(catalog, "data/runs");
try {
  const products = await agent.ask(question, (thought) => process.stderr.write(thought));
  console.error("\n");
  console.table(products);
} finally {
  await agent.close();
  catalog.close();
}
