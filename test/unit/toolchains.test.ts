import { execFileSync } from "node:child_process";
import picomatch from "picomatch";
import { describe, expect, it } from "vitest";
import { detectProjects, TOOLCHAINS } from "../../src/workspace/toolchains/index.js";
import { quote } from "../../src/workspace/toolchains/shell.js";
import type { Project } from "../../src/workspace/toolchains/toolchain.js";

type Tree = Record<string, string | object>;

/** Also has the shell parse every command that was found. */
async function detect(tree: Tree, within?: string): Promise<Project[]> {
  const read = async (path: string): Promise<string | undefined> =>
    typeof tree[path] === "object" ? JSON.stringify(tree[path]) : tree[path];
  const projects = await detectProjects({ paths: Object.keys(tree), read }, within);
  const commands = projects.flatMap(({ install, rebuild, update, checks, scripts }) => [
    install,
    rebuild,
    update,
    ...[...checks, ...Object.values(scripts)].map((command) => `${command} argument`),
  ]);
  execFileSync("/bin/sh", ["-n"], { input: commands.join("\n") });
  return projects;
}

async function only(tree: Tree): Promise<Project> {
  const projects = await detect(tree);
  expect(projects).toHaveLength(1);
  return projects[0] as Project;
}

async function checks(tree: Tree, within?: string): Promise<string[]> {
  return (await detect(tree, within)).flatMap((project) => project.checks);
}

const TESTED = { scripts: { test: "vitest" }, devDependencies: { vitest: "1" } };
const csproj = (body = ""): string => `<Project Sdk="Microsoft.NET.Sdk">${body}</Project>`;
const XUNIT = '<ItemGroup><PackageReference Include="xunit" Version="2.9.3" /></ItemGroup>';

describe("finding projects", () => {
  it("finds each project of a mixed repository, and none in examples, fixtures or vendored code", async () => {
    const aside = [
      "examples/a",
      "docs",
      "test/fixtures/b",
      "tests/case",
      "vendor/c",
      ".github/d",
      "templates/e",
    ];
    expect(
      await checks({
        "web/package.json": TESTED,
        "services/api/go.mod": "module api",
        "services/api/main.go": "",
        ...Object.fromEntries(aside.map((folder) => [`${folder}/package.json`, TESTED])),
      }),
    ).toEqual(["cd web && npm test", "cd services/api && go test ./..."]);
  });

  it("keeps the projects in the folder that was pointed at, or else the nearest above it", async () => {
    const tree = {
      "package.json": TESTED,
      "a/Cargo.toml": "",
      "a/src/lib.rs": "",
      "examples/b/go.mod": "",
      "examples/b/b.go": "",
    };
    expect(await checks(tree, "a/")).toEqual(["cd a && cargo test"]);
    expect(await checks(tree, "a/src")).toEqual(["cd a && cargo test"]);
    expect(await checks(tree, "examples/b")).toEqual(["cd examples/b && go test ./..."]);
    expect(await checks(tree, "lib")).toEqual(["npm test"]);
  });

  it("keeps at most twelve", async () => {
    const tree = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`p${n}/package.json`, TESTED]));
    expect(await detect(tree)).toHaveLength(12);
  });

  it.each(["", "{", "null", "[1]", "<a><b></a>", '{"scripts":3,"workspaces":["","!",1,"["]}', "a = ["])(
    "copes with manifests that hold %j",
    async (text) => {
      const names = [
        "package.json",
        "pnpm-workspace.yaml",
        "pyproject.toml",
        "Cargo.toml",
        "go.mod",
        "a.sln",
        "a.csproj",
        "pom.xml",
        "g/build.gradle",
        "Makefile",
        "CMakeLists.txt",
        "a/package.json",
      ];
      await detect(Object.fromEntries(names.map((name) => [name, text])));
      for (const { packagesIn } of TOOLCHAINS) for (const name of names) packagesIn?.(name, text);
    },
  );

  it("keeps names from the repository as text", async () => {
    const { checks, scripts } = await only({
      "-it's $(x)/package.json": { scripts: { test: "t", "a;b": "t" } },
    });
    expect(checks).toEqual(["cd './-it'\\''s $(x)' && npm test"]);
    expect(scripts["-it's $(x):a;b"]).toContain("npm run 'a;b' --");
    for (const text of ["", "a b", "'", "~", "$HOME", "*", "a\nb", "=a"]) {
      expect(execFileSync("/bin/sh", ["-c", `printf %s ${quote(text)}`], { encoding: "utf8" })).toBe(text);
    }
    expect(quote("src/a-b_c.ts")).toBe("src/a-b_c.ts");
  });

  it("counts every manifest among the inputs, at any depth", () => {
    const inputs = picomatch(
      TOOLCHAINS.flatMap((toolchain) => toolchain.inputs),
      { dot: true },
    );
    const paths = [
      "patches/a.patch",
      "db/schema.prisma",
      ".yarn/releases/yarn.cjs",
      "Directory.Packages.props",
      "src/NuGet.Config",
      "requirements.txt",
      "a/dev-requirements.txt",
      ".cargo/config.toml",
      "go.sum",
    ];
    expect(paths.filter((path) => !inputs(path))).toEqual([]);
    expect(["src/a.ts", "a.py", "A.cs", "README.md"].filter((path) => inputs(path))).toEqual([]);
    for (const { inputs, manifests } of TOOLCHAINS) expect(inputs).toEqual(expect.arrayContaining(manifests));
  });

  it.each([
    ["node", "package.json", (n: number, v: number) => `{"name":"a${n}","dependencies":{"b":"${v}"}}`],
    [
      "python",
      "pyproject.toml",
      (n: number, v: number) => `[project]\nname="a${n}"\ndependencies=["b==${v}"]`,
    ],
    ["cargo", "Cargo.toml", (n: number, v: number) => `[package]\nname="a${n}"\n[dependencies]\nb="${v}"`],
    ["dotnet", "a.csproj", (n: number, v: number) => csproj(`<A>${n}</A><PackageReference Version="${v}"/>`)],
    [
      "maven",
      "pom.xml",
      (n: number, v: number) => `<project><name>${n}</name><dependency>${v}</dependency></project>`,
    ],
  ])("tells a change of %s's packages from another change", (name, path, text) => {
    const packages = (n: number, v: number): unknown =>
      TOOLCHAINS.find((toolchain) => toolchain.name === name)?.packagesIn?.(path, text(n, v));
    expect(packages(1, 1)).toEqual(packages(2, 1));
    expect(packages(1, 1)).not.toEqual(packages(1, 2));
  });
});

describe("Node", () => {
  it("uses npm's plain commands, and installs only where there are packages", async () => {
    const locked = await only({ "package.json": `\uFEFF${JSON.stringify(TESTED)}`, "package-lock.json": "" });
    expect(locked).toMatchObject({
      install: "npm ci",
      checks: ["npm test"],
      scripts: { test: "npm run test --" },
    });
    expect(locked.fallback).toBeUndefined();
    expect((await only({ "package.json": TESTED })).install).toBe("npm install --no-package-lock");
    expect((await only({ "package.json": { scripts: { test: "t" } } })).install).toBeUndefined();
    expect(await checks({ "package.json": "{" })).toEqual(["npm test"]);
  });

  it("installs the packages of a project with no tests, and can do without them", async () => {
    expect(await only({ "package.json": { dependencies: { a: "1" } } })).toMatchObject({
      install: "npm install --no-package-lock",
      checks: [],
      fallback: { needs: [], checks: [] },
    });
  });

  it("takes pnpm and Yarn from corepack, in a version that reads the lockfile", async () => {
    const pnpm = await only({ "package.json": TESTED, "pnpm-lock.yaml": "lockfileVersion: '6.0'\r\n" });
    expect(pnpm).toMatchObject({
      needs: ["pnpm|corepack"],
      fallback: { install: "pnpm install --frozen-lockfile" },
    });
    expect(pnpm.install).toContain("pnpm@8");
    const berry = await only({
      "package.json": { ...TESTED, packageManager: "yarn@4.5.0" },
      "yarn.lock": "",
    });
    expect(berry.install).toContain("yarn install --immutable");
  });

  it("takes a workspace for one project, with its members' tests and scripts", async () => {
    const tree = { "package.json": { workspaces: ["./packages/*"] }, "packages/a/package.json": TESTED };
    expect(await only(tree)).toMatchObject({
      checks: ["npm test --workspaces --if-present"],
      scripts: { "packages/a:test": "cd packages/a && npm run test --" },
    });
    const untested = { scripts: { test: 'echo "Error: no test specified" && exit 1' } };
    expect(await checks({ ...tree, "packages/b/package.json": untested })).toEqual([
      "cd packages/a && npm test",
    ]);
  });

  it("rebuilds what install scripts make, each member after those it needs", async () => {
    const { rebuild } = await only({
      "package.json": { workspaces: ["*"], scripts: { prepare: "husky && tsc" } },
      "a/package.json": { scripts: { postinstall: "tsc" }, dependencies: { b: "*" } },
      "b/package.json": { name: "b", scripts: { prepare: "tsc" } },
    });
    expect(rebuild).toBe("(cd b && npm run prepare) && (cd a && npm run postinstall) && npm run prepare");
  });

  it.each(["husky install", "git config core.hooksPath .githooks || true", "patch-package"])(
    "rebuilds nothing for %j",
    async (prepare) => {
      expect((await only({ "package.json": { ...TESTED, scripts: { prepare } } })).rebuild).toBeUndefined();
    },
  );

  it("builds first if the tests import what only a build makes", async () => {
    const tree = {
      "package.json": { name: "a", main: "dist/a.js", scripts: { build: "tsup", test: "vitest" } },
      "test/a.test.ts": 'import { a } from "a";',
    };
    expect(await checks(tree)).toEqual(["npm run build && npm test"]);
    expect((await only(tree)).scripts.test).toBe("npm run build && npm run test --");
    expect(await checks({ ...tree, "tsconfig.json": '"paths": {}' })).toEqual(["npm run build && npm test"]);
    expect(await checks({ ...tree, "vitest.config.ts": "alias: {}" })).toEqual(["npm test"]);
    expect(await checks({ ...tree, "test/a.test.ts": 'import { a } from "../src";' })).toEqual(["npm test"]);
  });

  it("builds first if the tests import the package by its folder", async () => {
    const manifest = { main: "./cjs/index.js", scripts: { build: "rollup", test: "jest" } };
    const tree = { "package.json": manifest, "index.js": "", "test/a.test.js": "require('..');" };
    expect(await checks(tree)).toEqual(["npm run build && npm test"]);
    expect(await checks({ ...tree, "test/a.test.js": "require('../index.js');" })).toEqual(["npm test"]);
    const exported = { scripts: manifest.scripts, exports: manifest.main };
    expect(await checks({ ...tree, "package.json": exported })).toEqual(["npm test"]);
  });

  it("suggests lint and type checks that change nothing", async () => {
    const scripts = { lint: "eslint --fix", typecheck: "tsc", format: "prettier" };
    expect((await only({ "package.json": { scripts } })).suggested).toEqual(["npm run typecheck"]);
  });
});

describe("Python", () => {
  const PYTEST = { "tests/test_a.py": "def test_a(): pass" };
  const UNITTEST = { "requirements.txt": "", "tests/test_a.py": "import unittest" };

  it("installs test extras and groups into an environment of its own", async () => {
    const project = await only({
      ...PYTEST,
      "pyproject.toml":
        '[build-system]\n[project.optional-dependencies]\ntest=[]\ngpu=[]\n[dependency-groups]\ndev=["a>1"]',
    });
    expect(project.install).toContain("install -e '.[test]' 'a>1'");
    expect(project).toMatchObject({ path: [".venv/bin"], fallback: { checks: ["python3 -m pytest"] } });
    expect(project.rebuild).toBeUndefined();
  });

  it("goes by the lockfile", async () => {
    expect((await only({ ...PYTEST, "pyproject.toml": "", "uv.lock": "" })).needs).toEqual(["uv"]);
    expect((await only({ ...PYTEST, "pyproject.toml": "", "poetry.lock": "" })).needs).toEqual(["poetry"]);
  });

  it("points unittest at tests that it would not find", async () => {
    expect(await checks(UNITTEST)).toEqual(["python3 -m unittest discover -s tests"]);
    expect(await checks({ ...UNITTEST, "tests/__init__.py": "" })).toEqual(["python3 -m unittest"]);
  });

  it("falls back on unittest where that runs the same tests as pytest", async () => {
    const fallback = async (files: Tree): Promise<string | undefined> =>
      (await only({ "pyproject.toml": "", "test_a.py": "import unittest", ...files })).fallback?.checks[0];
    expect(await fallback({ "requirements-dev.txt": "pytest" })).toBe("python3 -m unittest");
    expect(await fallback({ "src/a/__init__.py": "" })).toBe("PYTHONPATH=src python3 -m unittest");
    expect(await fallback({ "tox.ini": "[pytest]\naddopts = --doctest-modules" })).toBe("python3 -m pytest");
    expect(await fallback({ "conftest.py": "" })).toBe("python3 -m pytest");
    expect(await fallback({ "test_b.py": "class TestB:\n  def test_b(self): pass" })).toBe(
      "python3 -m pytest",
    );
  });

  it("rebuilds native extensions and copied packages", async () => {
    expect((await only({ "setup.py": "setup(ext_modules=[])" })).rebuild).toContain("-e .");
    expect((await only({ "requirements.txt": "./libs/a\r\n" })).rebuild).toMatch(/ \.\/libs\/a$/);
  });

  it("does not take a linter's settings for a project", async () => {
    expect(await detect({ "pyproject.toml": "[tool.codespell]" })).toEqual([]);
  });
});

describe(".NET", () => {
  const tree = {
    "Shop.sln": '"Shop", "src\\Shop\\Shop.csproj"\r\n"T", "tests\\T\\T.csproj"',
    "src/Shop/Shop.csproj": csproj(),
    "tests/T/T.csproj": csproj(`${XUNIT}<ProjectReference Include="..\\..\\src\\Shop\\Shop.csproj" />`),
  };

  it("tests a solution, and builds it too if the tests do not reach all of it", async () => {
    expect(await only(tree)).toMatchObject({
      install: expect.stringContaining("dotnet restore &&"),
      checks: ["dotnet test"],
    });
    expect(await checks({ ...tree, "tests/T/T.csproj": csproj(XUNIT) })).toEqual([
      "dotnet build",
      "dotnet test",
    ]);
  });

  it("names the largest of several solutions", async () => {
    expect(await checks({ "Less.sln": "", ...tree })).toEqual(["dotnet test Shop.sln"]);
  });

  it("finds test projects with no solution", async () => {
    const { "Shop.sln": _, ...loose } = tree;
    expect(await checks(loose)).toEqual(["cd tests/T && dotnet test"]);
  });

  it("leaves out targets that run only on Windows", async () => {
    const frameworks = "<TargetFrameworks>net48;net8.0;net10.0</TargetFrameworks>";
    expect(await checks({ "T.csproj": csproj(XUNIT + frameworks) })).toEqual([
      "dotnet test --framework net10.0",
    ]);
  });

  it("does not take net8 for .NET Framework", async () => {
    const frameworks = "<TargetFrameworks>net8;net9</TargetFrameworks>";
    expect(await checks({ "T.csproj": csproj(XUNIT + frameworks) })).toEqual(["dotnet test"]);
  });
});

describe("the other toolchains", () => {
  it("takes a Cargo workspace or a Maven or Gradle build for one project", async () => {
    const cargo = await only({
      "Cargo.toml": '[workspace]\nmembers=["c/*"]',
      "c/a/Cargo.toml": "",
      "c/a/src/lib.rs": "",
    });
    expect(cargo).toMatchObject({ install: "cargo fetch", checks: ["cargo test"] });
    expect(cargo.fallback).toBeUndefined();
    expect(await checks({ "pom.xml": "", "a/pom.xml": "", "build.gradle": "" })).toEqual([
      "mvn --offline test",
    ]);
    const wrapper = { gradlew: "", "gradle/wrapper/gradle-wrapper.jar": "" };
    expect(await checks({ ...wrapper, "settings.gradle.kts": "", "a/build.gradle.kts": "" })).toEqual([
      "./gradlew --offline test",
    ]);
  });

  it("uses Make only with a test target, where nothing else has checks", async () => {
    const Makefile = "A := b\nall check: a.o\r\n\tcc\n%.o: %.c\n";
    expect(await only({ Makefile })).toMatchObject({ checks: ["make check"], scripts: { all: "make all" } });
    expect(await checks({ Makefile, "go.mod": "" })).toEqual(["go test ./..."]);
    expect(await checks({ Makefile: "test := 1\nall:\n" })).toEqual([]);
  });

  it("switches a CMake project's tests on", async () => {
    const [check] = await checks({
      "CMakeLists.txt":
        'project(a)\noption(A_BUILD_TESTS "" OFF)\noption(A_FUZZ_TESTS "" OFF)\nenable_testing()',
      "src/CMakeLists.txt": "project(b)",
    });
    expect(check).toMatch(/ -DA_BUILD_TESTS=ON && .* ctest /);
  });
});
