import { parseManifest, strings, table, valuesOf } from "./manifest.js";
import { place } from "./project.js";
import { optional, quotePath, steps } from "./shell.js";
import type { Project, Toolchain, Tree } from "./toolchain.js";
import { at, contains, folderOf, isAside, readAll, relative, topmost } from "./tree.js";

const SOLUTION = /\.slnx?$/;
const PROJECT = /\.(cs|fs|vb)proj$/;
const MANIFESTS = ["**/*.{csproj,fsproj,vbproj,props,targets}", "**/{packages.lock.json,dotnet-tools.json}"];
const TEST_PROJECT =
  /"(Microsoft\.NET\.Test\.Sdk|xunit(\.v3)?|NUnit|MSTest(\.Sdk[^"]*|\.TestFramework)?|TUnit)"|<IsTestProject>\s*true/i;
const MAX_PROJECT_FILES = 100;

/**
 * Each build restores, and a version that is not exact makes that ask the feeds. Once an install has written
 * these settings, the packages that it fetched answer where no feed can be reached.
 */
const OFFLINE_FILE = ".nuget/offline.props";
const OFFLINE_SETTINGS = [
  "<Project><PropertyGroup>",
  "<RestoreAdditionalProjectSources>$(RestoreAdditionalProjectSources);$(MSBuildThisFileDirectory)packages</RestoreAdditionalProjectSources>",
  "<RestoreIgnoreFailedSources>true</RestoreIgnoreFailedSources><NoWarn>$(NoWarn);NU1801</NoWarn>",
  "</PropertyGroup></Project>",
].join("");

const VARIABLES = {
  CustomAfterMicrosoftCommonProps: `{home}/${OFFLINE_FILE}`,
  DOTNET_CLI_HOME: "{home}",
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
  TESTINGPLATFORM_TELEMETRY_OPTOUT: "1",
  DOTNET_NOLOGO: "1",
  DOTNET_GENERATE_ASPNET_CERTIFICATE: "false",
  DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: "true",
  DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK: "true",
  DOTNET_CLI_USE_MSBUILD_SERVER: "0",
  MSBUILDDISABLENODEREUSE: "1",
  UseSharedCompilation: "false",
  // Where the runtime that a project names is missing, a later one serves.
  DOTNET_ROLL_FORWARD: "Major",
  EnableWindowsTargeting: "true",
  // Each build restores, and these would have it ask the network.
  NuGetAudit: "false",
  NUGET_CERT_REVOCATION_MODE: "offline",
};

export const dotnet: Toolchain = {
  name: "dotnet",
  manifests: MANIFESTS,
  inputs: [
    ...MANIFESTS,
    "**/*.{sln,slnx,slnf,nupkg}",
    "**/{global.json,Directory.Build.rsp}",
    "**/[Nn]u[Gg]et.[Cc]onfig",
  ],
  packagesIn(path, text) {
    const manifest = !path.endsWith(".json") && parseManifest("xml", text);
    if (!manifest) return text;
    const packages = valuesOf(manifest, /^((Global)?Package(Reference|Version|Download)|Sdk)$/);
    // A version may be a property that is set in another file.
    return [...packages, ...valuesOf(manifest, /^(?!(Assembly|File|Lang|Informational)Version$)\w+Version$/)];
  },
  installs: /^dotnet (tool )?restore( --[\w-]+)*$/,
  outputs: ["obj/", "**/bin/Debug/", "**/bin/Release/", "TestResults/"],
  async detect(tree) {
    const projects: Project[] = [];
    const built = new Set<string>();
    const solutions = topmost(tree.foldersWith(SOLUTION));
    const add = async (entry: string, files: ProjectFile[]): Promise<void> => {
      // Projects of the older kind need Visual Studio's build.
      if (files.length > 0 && files.every((file) => file.isLegacy)) return;
      for (const { path } of files) built.add(path);
      projects.push(await describe(tree, entry, files));
    };
    for (const folder of solutions) {
      const { path, members } = await mainSolution(tree, folder);
      await add(path, await readProjects(tree, members));
    }
    const loose = tree
      .foldersWith(PROJECT, true)
      .filter((folder) => !solutions.some((solution) => contains(solution, folder)))
      .flatMap((folder) => filesIn(tree, folder, PROJECT));
    const files = await readProjects(tree, loose);
    // A project that another refers to is built along with that one.
    for (const file of files) {
      const isReferenced = files.some(({ references }) => references.includes(file.path));
      if (built.has(file.path) ? !file.isTest : isReferenced && !file.isTest) continue;
      await add(file.path, [file]);
    }
    return projects;
  },
};

interface ProjectFile {
  path: string;
  isTest: boolean;
  isLegacy: boolean;
  frameworks: string[];
  references: string[];
}

function filesIn(tree: Tree, folder: string, name: RegExp): string[] {
  return tree.paths.filter((path) => name.test(path) && folderOf(path) === folder);
}

/** Of a folder's solutions, the one with the most projects. Samples do not count in its favour. */
async function mainSolution(tree: Tree, folder: string): Promise<{ path: string; members: string[] }> {
  const solutions = [];
  for (const path of filesIn(tree, folder, SOLUTION).slice(0, 8)) {
    const names = (await tree.read(path))?.match(/[^"\r\n]+\.(cs|fs|vb)proj(?=")/g) ?? [];
    const members = names.map((name) => at(folder, name.replaceAll("\\", "/")));
    const aside = members.filter((member) => isAside(folderOf(relative(folder, member))));
    solutions.push({ path, members, size: members.length - aside.length * 1.1 });
  }
  return solutions.reduce((best, solution) => (solution.size > best.size ? solution : best));
}

async function readProjects(tree: Tree, paths: readonly string[]): Promise<ProjectFile[]> {
  const files: ProjectFile[] = [];
  for (const path of paths.filter(tree.has).slice(0, MAX_PROJECT_FILES)) {
    const text = (await tree.read(path)) ?? "";
    const xml = parseManifest("xml", text);
    files.push({
      path,
      // Shared settings may be what makes it a test project, and then only its name tells.
      isTest: TEST_PROJECT.test(text) || /(Tests?|Specs|[./]tests?)\.\w+$/.test(path),
      isLegacy: /\bToolsVersion=/.test(text) && !/\bSdk\b/.test(text),
      frameworks: strings(valuesOf(xml, /^TargetFrameworks?$/)).flatMap((list) => list.split(/\s*;\s*/)),
      references: valuesOf(xml, /^ProjectReference$/)
        .flatMap((reference) => strings(table(reference).Include))
        .map((name) => at(folderOf(path), name.replaceAll("\\", "/"))),
    });
  }
  return files;
}

async function describe(tree: Tree, entry: string, files: readonly ProjectFile[]): Promise<Project> {
  const folder = folderOf(entry);
  const isAlone = filesIn(tree, folder, /\.(sln[xf]?|\w*proj)$/).length === 1;
  const target = isAlone ? "" : ` ${quotePath(relative(folder, entry))}`;
  const upwards = (name: string): string[] =>
    tree.paths.filter(
      (path) =>
        `/${path}`.endsWith(`/${name}`) && contains(folderOf(path).replace(/\/?\.config$/, ""), folder),
    );
  const tools = upwards("dotnet-tools.json").length > 0 && "dotnet tool restore";
  const isLocked = files.some(({ path }) => tree.has(at(folderOf(path), "packages.lock.json")));

  // The newer test runner takes its target as an option.
  const isNewRunner = (await readAll(tree, "", upwards("global.json"))).includes(
    "Microsoft.Testing.Platform",
  );
  const option = target && isNewRunner ? (SOLUTION.test(entry) ? " --solution" : " --project") : "";
  const tests = files.filter((file) => file.isTest);
  const build = `dotnet build${target}`;
  const test = `dotnet test${option}${target}${frameworkOption(tests)}`;
  const checks = tests.length === 0 ? [build] : testsBuildAll(folder, files) ? [test] : [build, test];
  const restore = (options: string): string =>
    steps(
      `rm -f "$HOME/${OFFLINE_FILE}"`,
      tools,
      `dotnet restore${target}${options}`,
      'mkdir -p "$HOME/.nuget/packages"',
      `echo '${OFFLINE_SETTINGS}' > "$HOME/${OFFLINE_FILE}"`,
    );
  return place("dotnet", folder, {
    needs: ["dotnet"],
    install: restore(isLocked ? " --locked-mode" : ""),
    update: steps(restore(" -p:RestoreLockedMode=false"), optional(`dotnet list${target} package`)),
    checks,
    scripts: { build, test, format: `dotnet format${target}` },
    suggested: [`dotnet format${target} --verify-no-changes`],
    variables: VARIABLES,
  });
}

/** `dotnet test` builds only the test projects and what they refer to. */
function testsBuildAll(folder: string, files: readonly ProjectFile[]): boolean {
  const reached = new Set(files.filter((file) => file.isTest).map(({ path }) => path));
  for (const path of reached) {
    for (const reference of files.find((file) => file.path === path)?.references ?? [])
      reached.add(reference);
  }
  return files.every(({ path }) => reached.has(path) || isAside(folderOf(relative(folder, path))));
}

/** Tests for .NET Framework run only on Windows, so where there are any, the newest shared target is chosen. */
function frameworkOption(tests: readonly ProjectFile[]): string {
  const all = tests.flatMap(({ frameworks }) => frameworks);
  if (!all.some((name) => /^net[1-4]\d+$|-windows/.test(name))) return "";
  const [newest] = all
    .filter(
      (name) =>
        /^net([5-9]|\d+\.\d+)$/.test(name) && tests.every(({ frameworks }) => frameworks.includes(name)),
    )
    .sort((a, b) => Number(b.slice(3)) - Number(a.slice(3)));
  return newest ? ` --framework ${newest}` : "";
}
