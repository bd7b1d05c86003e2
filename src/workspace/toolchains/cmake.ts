import { makeTargets, testTarget } from "./make.js";
import { place } from "./project.js";
import { quote, steps } from "./shell.js";
import type { Project, Toolchain } from "./toolchain.js";
import { at, contains, readAll } from "./tree.js";

/** Not "build", which many repositories keep scripts in. */
const BUILD = "cmake-build-sixphase";
const TEST_OPTION = /^(\w+_)?(UNIT_?)?TEST(S|ING)?$/i;
const SPECIAL_OPTION =
  /(^|_)(NO|DISABLE|SKIP|FUZZ\w*|CUDA|GPU|PERF\w*|SLOW|LONG|STRESS|NETWORK|INTEGRATION|INSTALL)_/i;

export const cmake: Toolchain = {
  name: "cmake",
  manifests: ["**/CMakeLists.txt", "**/*.cmake"],
  inputs: ["**/CMakeLists.txt", "**/*.cmake", "**/CMakePresets.json"],
  packagesIn: (_path, text) =>
    text.match(/\b(FetchContent_Declare|CPMAddPackage|ExternalProject_Add|find_package)\s*\([^)]*\)/gi) ?? [],
  outputs: [`${BUILD}/`],
  async detect(tree) {
    const projects: Project[] = [];
    for (const folder of tree.foldersWith(/^CMakeLists\.txt$/)) {
      if (projects.some((outer) => contains(outer.folder, folder))) continue;
      const top = (await tree.read(at(folder, "CMakeLists.txt"))) ?? "";
      if (!/^[ \t]*project\s*\(/im.test(top)) continue;
      const others = tree
        .below(folder)
        .filter((path) => /^((tests?|src)\/CMakeLists\.txt|cmake\/.*\.cmake)$/.test(path));
      const text = `${top}\n${await readAll(tree, folder, others.slice(0, 12))}`.replace(/#.*/g, "");
      const hasTests = /\b(enable_testing\s*\(|include\s*\(\s*CTest\b)/i.test(text);
      if (!hasTests && testTarget(await makeTargets(tree, folder))) continue;
      projects.push(describe(folder, text, hasTests));
    }
    return projects;
  },
};

function describe(folder: string, text: string, hasTests: boolean): Project {
  const options = [...text.matchAll(/\boption\s*\(\s*(\w+)/gi)]
    .map(([, name = ""]) => name)
    .filter((name) => TEST_OPTION.test(name) && !SPECIAL_OPTION.test(name))
    .map((name) => ` -D${name}=ON`)
    .join("");
  const fetches = /\b(FetchContent_(Declare|MakeAvailable)|CPMAddPackage)\b/i.test(text);
  const sources = `"$HOME"/${quote(at(".cmake-sources", folder))}`;
  const configure = `cmake -S . -B ${BUILD}${options}${fetches ? ` -DFETCHCONTENT_BASE_DIR=${sources}` : ""}`;
  const build = steps(
    fetches ? `${configure} -DFETCHCONTENT_FULLY_DISCONNECTED=ON` : configure,
    `cmake --build ${BUILD}`,
  );
  const test = steps(build, `ctest --test-dir ${BUILD} --output-on-failure`);
  // Only the downloaded sources are kept, so that each check configures for the files as they then are.
  const install = fetches
    ? steps(`rm -rf ${BUILD}`, configure, `rm -rf ${BUILD} ${sources}/*-build ${sources}/*-subbuild`)
    : undefined;
  return place("cmake", folder, {
    needs: ["cmake"],
    install,
    update: install,
    checks: [hasTests ? test : build],
    scripts: { build, ...(hasTests && { test }) },
    suggested: [],
  });
}
