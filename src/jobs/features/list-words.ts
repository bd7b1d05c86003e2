export type Standing = "passing" | "open" | "set_aside";

/** Each row is one way of speaking: its words for a feature that passes, the usual one first, and for one still open. */
const VOCABULARIES = [
  {
    passing:
      "done, complete, completed, finished, verified, validated, tested, shipped, released, merged, resolved",
    open: `pending, todo, to do, not started, unstarted, in progress, wip, doing, active, started, ongoing, planned,
      planning, backlog, new, ready, queued, next, proposed, draft, spec ready, partial, partially done, review,
      in review, needs review, ready for review, ready for qa, testing, in testing, needs verification, pending verification,
      unverified, untested, not tested, not done, not run, missing, broken, in development`,
  },
  { passing: "passing, passes", open: "failing, fails, not passing" },
  { passing: "pass", open: "fail" },
  { passing: "passed", open: "failed, not passed" },
  { passing: "completed", open: "incomplete, not completed" },
  { passing: "implemented", open: "not implemented, unimplemented, partially implemented" },
  { passing: "closed", open: "open, reopened" },
  { passing: "true", open: "false" },
  { passing: "yes", open: "no" },
  { passing: "1", open: "0" },
  { passing: "✅, ✔, ✓", open: "❌, ✗, ⬜, ⏳, 🚧" },
  {
    passing: "已完成, 完成, 通过, 已通过, 通過, 已实现",
    open: "未完成, 未开始, 未開始, 待办, 待开发, 待实现, 待处理, 进行中, 進行中, 开发中, 未通过, 失败",
  },
  { passing: "完了", open: "未着手, 未完了, 作業中" },
  { passing: "완료", open: "대기, 예정, 진행중, 진행 중, 미완료" },
  {
    passing: "completado, completada, hecho, hecha, terminado, terminada",
    open: "pendiente, en progreso, en curso",
  },
  { passing: "concluído, concluída, feito", open: "pendente, em andamento, a fazer" },
  { passing: "terminé, fait", open: "à faire, en cours" },
  { passing: "erledigt, fertig", open: "offen, geplant, in arbeit" },
  { passing: "готово, выполнено", open: "в работе, не начато, запланировано" },
].map(({ passing, open }) => ({ passing: words(passing), open: words(open) }));

const SET_ASIDE =
  words(`blocked, deprecated, cancelled, canceled, obsolete, deferred, parked, postponed, paused, on hold,
  skipped, skip, dropped, removed, retired, abandoned, archived, rejected, superseded, duplicate, wontfix, won't fix,
  wont do, won't do, out of scope, not planned, not applicable, n/a, 阻塞, 已阻塞, 取消, 已取消, 废弃, 已废弃, 暂缓, 保留, 中止, 보류, 취소,
  bloqueado, bloqueada, cancelado, cancelada, descartado, descartada, bloqué, annulé, blockiert, отменено`);

export const STANDINGS = new Map<string, Standing>([
  ...VOCABULARIES.flatMap(({ passing }) => passing.map((word) => [word, "passing"] as const)),
  ...VOCABULARIES.flatMap(({ open }) => open.map((word) => [word, "open"] as const)),
  ...SET_ASIDE.map((word) => [word, "set_aside"] as const),
  ["", "open"],
]);

export const PRIORITIES = new Map(
  [
    "critical, blocker, urgent, highest, 紧急, crítica",
    "high, must, must have, 高, alta, 높음",
    "medium, med, normal, should, should have, 中, media, média, 보통",
    "low, could, could have, nice to have, optional, 低, baja, baixa, 낮음",
    "lowest",
  ].flatMap((row, rank) => words(row).map((word) => [word, rank] as const)),
);

export function standingOf(word: string): Standing | undefined {
  return STANDINGS.get(normalise(word));
}

/** The word for a pass that goes with an open word, in the same letter case. */
export function passingWordFor(open: string): string {
  const word = VOCABULARIES.find((row) => row.open.includes(normalise(open)))?.passing[0] ?? "done";
  if (open === open.toLowerCase()) return word;
  return open === open.toUpperCase()
    ? word.toUpperCase()
    : word.replace(/^./, (first) => first.toUpperCase());
}

/** Reads `2`, `P2`, `P2 - later` and `medium` alike. */
export function rankOf(priority: string): number | undefined {
  const rank = Number(/^p?(-?\d+(\.\d+)?(e[+-]?\d+)?)/i.exec(priority.trim())?.[1]);
  return Number.isFinite(rank) ? rank : PRIORITIES.get(normalise(priority));
}

function words(list: string): string[] {
  return list.split(",").map(normalise);
}

function normalise(word: string): string {
  const spaced = word.normalize("NFKC").replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
  return spaced
    .toLowerCase()
    .replace(/[.。]\s*$/, "")
    .replace(/(?:[\s_-]|\uFE0F)+/g, " ")
    .trim();
}
