// A hardware shop's products, in SQLite. They are all made up.

import Database from "better-sqlite3";

export type Row = { sku: string; name: string; cents: number };

const STOCK = [
  ["PL-101", "Tap washer, 13 mm", 45, "Rubber seal that stops a tap from dripping"],
  ["PL-102", "Tap washer, 19 mm", 55, "Rubber seal that stops a bath tap from dripping"],
  ["PL-210", "Thread tape, 12 m", 120, "Seals threaded pipe joints"],
  ["PL-330", "Sink plunger", 650, "Clears a blocked sink or basin"],
  ["PL-415", "Radiator key", 180, "Lets trapped air out of a cold radiator"],
  ["EL-120", "Torch, 300 lumens", 1490, "Rechargeable and waterproof"],
  ["EL-245", "Extension lead, 5 m", 1150, "Four sockets, with a switch"],
  ["TL-050", "Adjustable spanner, 200 mm", 1275, "Grips nuts up to 24 mm"],
  ["TL-072", "Hex key set", 890, "Nine keys, from 1.5 to 10 mm"],
  ["TL-310", "Spirit level, 600 mm", 1620, "For shelves and picture frames"],
  ["FX-018", "Wall plugs, box of 100", 340, "Hold screws in brick or concrete"],
  ["FX-140", "Hinge oil, 100 ml", 395, "Quietens a squeaking door"],
];

/** Opens the database, and fills it if it is new. */
export function openCatalog(path: string) {
  const db = new Database(path);
  db.exec(
    "CREATE VIRTUAL TABLE IF NOT EXISTS products USING fts5(sku, name, cents UNINDEXED, about, tokenize = porter)",
  );
  db.transaction(() => {
    if (db.prepare("SELECT 1 FROM products").get()) return;
    for (const product of STOCK) db.prepare("INSERT INTO products VALUES (?, ?, ?, ?)").run(product);
  }).immediate();
  const matching = db.prepare<[string], Row>(
    "SELECT sku, name, cents FROM products WHERE products MATCH ? ORDER BY rank LIMIT 5",
  );

  return {
    search(words: string): Row[] {
      // A bound value is still read as FTS5's query language, in which only a quoted word is plain text.
      const quoted = words.match(/[\p{L}\p{N}]+/gu)?.map((word) => `"${word}"`);
      return quoted ? matching.all(quoted.join(" ")) : [];
    },
    close: () => void db.close(),
  };
}

export type Catalog = ReturnType<typeof openCatalog>;
