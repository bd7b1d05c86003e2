import { NOTHING_IN_CODE } from "../../src/config/in-code.js";
import { jobConfigLoader } from "../../src/jobs/config.js";
import { apiPage } from "./api.js";
import { cliPage } from "./cli.js";
import { configurationPage } from "./configuration.js";
import { environmentPage } from "./environment.js";
import { recordsPage } from "./records.js";
import { toolsPage } from "./tools.js";

/** The files of docs/reference/, by name. */
export async function referencePages(): Promise<Record<string, string>> {
  const shipped = await jobConfigLoader([], NOTHING_IN_CODE)(undefined);
  return {
    "cli.md": cliPage(),
    "configuration.md": configurationPage(shipped),
    "api.md": apiPage(),
    "records.md": recordsPage(),
    "tools.md": toolsPage([...shipped.workflows.values()]),
    "environment.md": environmentPage(),
  };
}
