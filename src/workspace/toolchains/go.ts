import { place } from "./project.js";
import { optional, steps } from "./shell.js";
import type { Project, Toolchain, Tree } from "./toolchain.js";
import { at } from "./tree.js";

const MANIFESTS = ["**/go.{mod,sum,work,work.sum}"];
const PLAIN = { needs: ["go"], install: "go mod download", checks: ["go test ./..."] };
const DIRECT =
  "GOWORK=off go list -mod=mod -m -f '{{if not (or .Main .Indirect .Replace)}}{{.Path}}@{{.Version}}{{end}}' all";

/** Marked as indirect, a requirement would be gone after the next update. */
const KEEP_DIRECT = `for m in $wanted; do if grep -F "\${m%@*} " go.mod | grep -q "// indirect"; then go mod edit -droprequire "\${m%@*}" -require "$m"; fi; done`;

export const go: Toolchain = {
  name: "go",
  manifests: MANIFESTS,
  inputs: [...MANIFESTS, "**/vendor/modules.txt"],
  vendored: ["**/vendor/**"],
  installs: /^go mod download$/,
  outputs: [],
  // A proxy may send only the larger modules on to another host.
  probe: "go mod init probe && go get golang.org/x/text@v0.14.0",
  async detect(tree) {
    // The tests of a module leave out the modules inside it, so each is a project.
    return tree
      .foldersWith(/^go\.mod$/)
      .filter((folder) => folder === "" || tree.below(folder).some((path) => /(?<!\btools)\.go$/.test(path)))
      .map((folder) => describe(tree, folder));
  },
};

function describe(tree: Tree, folder: string): Project {
  const draft = {
    ...PLAIN,
    // Tidying drops a requirement that nothing imports yet, so those are put back.
    update: steps(
      `wanted=$(${DIRECT} 2>/dev/null || true)`,
      "go mod tidy",
      '{ [ -z "$wanted" ] || go get $wanted; }',
      KEEP_DIRECT,
      tree.has(at(folder, "vendor/modules.txt")) && "go mod vendor",
      "go mod download",
      optional(DIRECT),
    ),
    scripts: {
      build: "go build ./...",
      test: "go test ./...",
      format: "gofmt -w .",
      lint: "go vet ./...",
      generate: "go generate ./...",
    },
    suggested: ["go vet ./..."],
    // Go makes its module cache read-only, and nothing could then remove it.
    variables: { GOFLAGS: "-buildvcs=false -modcacherw" },
  };
  return place("go", folder, draft, PLAIN);
}
