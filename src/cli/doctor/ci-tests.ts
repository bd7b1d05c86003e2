import { parseManifest, strings, table, valuesOf } from "../../workspace/toolchains/manifest.js";
import { inFolder, steps } from "../../workspace/toolchains/shell.js";
import type { Files } from "../../workspace/toolchains/toolchain.js";

const PIPELINE = /^(\.github\/workflows\/[^/]+|azure-pipelines)\.ya?ml$/;
const MAX_PIPELINES = 20;
const RUNS_TESTS = /(?<!la)test|\br?spec/i;
const NEEDS_MORE = /\b(sudo|install|curl|wget|docker|publish|upload|deploy)\b/;
/** The pipeline's own variables, and shell that does not survive being joined into one line. */
const NOT_PORTABLE = /[$\\#;\p{Cc}]|<<|^(if|for|while|case)\b|[&|({]$/u;

/** The commands with which GitHub Actions or Azure Pipelines run the tests, where they would work as checks. */
export async function testsInCi(files: Files): Promise<string[]> {
  const commands = new Set<string>();
  for (const path of files.paths.filter((path) => PIPELINE.test(path)).slice(0, MAX_PIPELINES)) {
    for (const entry of valuesOf(parseManifest("yaml", await files.read(path)), /^steps$/)) {
      const step = table(entry);
      const [script = ""] = strings([step.run, step.script, step.bash]);
      const [folder = ""] = strings([step["working-directory"], step.workingDirectory]);
      const lines = script
        .split("\n")
        .map((line) => line.trim())
        .filter((line) => !line.startsWith("#"));
      const isPortable = ![folder, ...lines].some((text) => NOT_PORTABLE.test(text));
      const command = steps(...lines);
      if (isPortable && RUNS_TESTS.test(command) && !NEEDS_MORE.test(command))
        commands.add(inFolder(folder, command));
    }
  }
  return [...commands];
}
