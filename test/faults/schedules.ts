// A schedule is the faults that a run meets in each host that works on it. A fault strikes at a named
// site, or at the host's nth write for the run. The sites are those that an undisturbed run went through.

import { createHash } from "node:crypto";

const COMBINATIONS = 60;
const DEPTH_OF_RECOVERY = 20;
const DUPLICATES = ["twice", "together", "late"];

const isDurable = ({ site }) => /^(put|append|remove) (?!workspaces)/.test(site);
const isWrite = ({ kind }) => kind !== "activity" && kind !== "command";
/** Every command is lent a .git, and every setup wipes and marks, in the same way as the first. */
const isRepeat = ({ site }) =>
  /\/(files\/\.git|git\/(HEAD|info)|installed\.json|scratch).* #(?![12]$)/.test(site);
const takesLock = ({ site }) => /^git (read-tree|update-index|update-ref) /.test(site);

/** Each schedule has its own stream of numbers, so that adding one changes no other. */
function dice(seed, name) {
  let rolls = 0;
  const below = (limit) =>
    createHash("sha256").update(`${seed} ${name} ${rolls++}`).digest().readUInt32BE() % limit;
  return { below, pick: (choices) => choices[below(choices.length)] };
}

function faultAt(at, mode, { below, pick }) {
  // A `part` of 1 tears off only the last byte, which leaves a record that lacks nothing but its newline.
  return {
    at,
    mode,
    part: pick([1, below(100) / 100, below(100) / 100]),
    writes: 1 + below(3),
    lag: pick([1, 3, 8, 99]),
  };
}

export function schedulesFor(sites, seed) {
  const each = (kind, modes, chosen) =>
    chosen.flatMap(({ site }) =>
      modes.map((mode) => {
        const name = `${mode} ${site}`;
        return { kind, name, lives: [[faultAt(site, mode, dice(seed, name))]] };
      }),
    );
  const ofKind = (...kinds) =>
    sites.filter(({ kind }) => kinds.includes(kind)).filter((site) => !isRepeat(site));
  const writes = sites.filter((site) => isWrite(site) && !isRepeat(site));
  const inCheckout = writes.filter((site) => !isDurable(site));

  const combination = (_, index) => {
    const name = `combination #${index + 1}`;
    const roll = dice(seed, name);
    const first = roll.pick(writes.slice(0, -2 * DEPTH_OF_RECOVERY));
    const earlier = sites.slice(0, sites.indexOf(first)).filter(({ kind }) => kind === "activity");
    const duplicate =
      earlier.length > 0 ? [faultAt(roll.pick(earlier).site, roll.pick(DUPLICATES), roll)] : [];
    const inRecovery = (modes) => [faultAt(1 + roll.below(DEPTH_OF_RECOVERY), roll.pick(modes), roll)];
    const lives = [
      [...duplicate, faultAt(first.site, roll.pick(["before", "after", "torn"]), roll)],
      inRecovery(["before", "after", "torn"]),
      inRecovery(["full"]),
    ];
    return { kind: "a second crash, then a full disk, in recovery", name, lives };
  };

  return [
    ...each("a crash at a durable write", ["before", "after"], sites.filter(isDurable)),
    ...each("a crash in the checkout", ["after"], inCheckout),
    ...each("a crash in the checkout", ["torn"], ofKind("write")),
    ...each("a crash in the checkout", ["locked"], sites.filter(takesLock)),
    ...each("a crash in a command", ["during"], ofKind("command")),
    ...each("a torn record", ["torn"], ofKind("append")),
    ...each(
      "a full disk",
      ["full"],
      writes.filter(({ kind }) => kind !== "remove"),
    ),
    ...each("a second delivery", DUPLICATES, ofKind("activity")),
    ...Array.from({ length: COMBINATIONS }, combination),
  ];
}

/** In their own order, since a batch of one kind needs the fewest hosts. */
export function sampleOf(schedules, count, seed) {
  const lot = ({ name }) => dice(seed, `sample ${name}`).below(2 ** 32);
  const drawn = new Set(schedules.toSorted((a, b) => lot(a) - lot(b)).slice(0, count));
  return schedules.filter((schedule) => drawn.has(schedule));
}
