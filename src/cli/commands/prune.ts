import { connect } from "../terminal/connection.js";
import { print, printJson } from "../terminal/terminal.js";

export async function prune(options: {
  olderThan?: number;
  dryRun?: boolean;
  json?: boolean;
}): Promise<number> {
  const { client } = await connect();
  const result = await client.prune({ older_than_days: options.olderThan, dry_run: options.dryRun });
  const summary = `${options.dryRun ? "Would remove" : "Removed"} ${result.removed.length} finished runs, and ${result.environments ?? 0} cached environments. Branches are kept.`;
  if (options.json) printJson(result);
  else print([...result.removed, summary].join("\n"));
  return 0;
}
