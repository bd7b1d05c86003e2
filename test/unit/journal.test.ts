import { expect, test } from "vitest";
import { Journal } from "../../src/host/journal.js";
import { DiskStorage } from "../../src/storage/disk.js";
import { folderWith } from "../support/files.js";

const EXECUTION = { name: "agent", input: null, time: "2026-01-01T00:00:00.000Z" };

test("an event that arrives as its orchestration ends fails neither side, and is not left behind", async () => {
  const root = folderWith();
  const [owner, sender] = [new DiskStorage(root), new DiskStorage(root)];
  for (let round = 0; round < 20; round++) {
    const journal = new Journal(owner, `run-${round}`);
    await journal.create(EXECUTION);
    const raise = () => new Journal(sender, journal.id).raise("wake", "null");
    expect(await raise()).toBe(true);

    await Promise.all([raise(), journal.remove(), raise()]);

    expect(await raise()).toBe(false);
  }
  expect((await owner.list("engine/mailboxes")).names).toEqual([]);
});
