import { memberMatcher, parseManifest, strings, type Table, table, valuesOf } from "./manifest.js";
import { place } from "./project.js";
import { optional, steps } from "./shell.js";
import type { Project, Toolchain, Tree } from "./toolchain.js";
import { at, contains, relative } from "./tree.js";

const MANIFESTS = ["**/Cargo.{toml,lock}"];
const PLAIN = { needs: ["cargo"], install: "cargo fetch", checks: ["cargo test"] };
const PACKAGE_TABLES = /^((dev|build)[-_])?dependencies$|^(patch|replace)$/;

export const cargo: Toolchain = {
  name: "cargo",
  manifests: MANIFESTS,
  inputs: [...MANIFESTS, "**/.cargo/config{,.toml}", "**/rust-toolchain{,.toml}"],
  packagesIn(path, text) {
    const manifest = path.endsWith(".toml") && parseManifest("toml", text);
    return manifest ? valuesOf(manifest, PACKAGE_TABLES) : text;
  },
  installs: /^cargo fetch( --locked)?$/,
  outputs: ["target/", "!**/src/**/target/"],
  probe: `cargo init --vcs none --lib --name probe && echo 'itoa = "1"' >> Cargo.toml && cargo fetch`,
  async detect(tree) {
    const roots: { folder: string; manifest?: Table }[] = [];
    for (const folder of tree.foldersWith(/^Cargo\.toml$/)) {
      if (roots.some((root) => owns(root.folder, root.manifest, folder))) continue;
      roots.push({ folder, manifest: parseManifest("toml", await tree.read(at(folder, "Cargo.toml"))) });
    }
    return roots.map(({ folder, manifest }) => describe(tree, folder, manifest));
  },
};

/** Whether a crate is a member of the workspace at `root`, or a part of the package there. */
function owns(root: string, manifest: Table | undefined, folder: string): boolean {
  if (!contains(root, folder)) return false;
  const paths = strings(valuesOf(valuesOf(manifest, PACKAGE_TABLES), /^path$/));
  return memberMatcher([...strings(table(manifest, "workspace").members), ...paths])(relative(root, folder));
}

function describe(tree: Tree, folder: string, manifest: Table | undefined): Project {
  // Cargo refuses a package with no source file, as a new one may be.
  const isBare = !tree.below(folder).some((path) => path.endsWith(".rs") || path.startsWith("src/"));
  const withSource = (command: string): string =>
    isBare
      ? `if [ -e src ]; then ${command}; else (mkdir src && trap 'rm -r src' EXIT && : > src/lib.rs && ${command}); fi`
      : command;
  const all = manifest?.workspace ? " --workspace" : "";
  const draft = {
    ...PLAIN,
    install: withSource(PLAIN.install),
    update: withSource(steps("cargo fetch", optional(`cargo tree --depth 1${all}`))),
    scripts: {
      build: `cargo build${all}`,
      test: `cargo test${all}`,
      format: "cargo fmt --all",
      lint: `cargo clippy${all}`,
    },
    suggested: [`cargo clippy${all}`],
    variables: { CARGO_CACHE_AUTO_CLEAN_FREQUENCY: "never" },
  };
  return place("cargo", folder, draft, PLAIN);
}
