const table = ([head, ...rows]) =>
  [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

/** Every figure, from which docs/status.md takes its own. */
export function toMarkdown({ date, command, hardware, seconds, quick, rows }) {
  const verdict = (met) => (quick || met === null ? "not judged" : met ? "met" : "**missed**");
  const summary = rows.flatMap(({ name, failed, verdicts }) =>
    failed
      ? [[`\`${name}\``, "", "the measurement failed", "not judged"]]
      : verdicts.map(({ measure, target, measured, met }) => [measure, target, measured, verdict(met)]),
  );
  const parts = [
    `\`${command}\` on ${date.slice(0, 10)}, in ${seconds} s, on ${hardware}.`,
    table([["Measure", "Target", "Measured", "Result"], ...summary]),
    ...rows.flatMap(({ failed, title, details }) => (failed ? [] : [`### ${title}`, table(details)])),
  ];
  return `${parts.join("\n\n")}\n`;
}
