// @module-tag slow

import { execFile, execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { secretsOf } from "../../src/workspace/registries/credentials.js";
import { openGateway } from "../../src/workspace/registries/gateway.js";
import { readFeeds } from "../../src/workspace/registries/settings/read-feeds.js";
import { commandEnvironment } from "../../src/workspace/sandbox/variables.js";
import { detectProjects } from "../../src/workspace/toolchains/index.js";
import { startCompanyProxy } from "../stand-in/company-proxy.js";
import { startRegistry, tarball } from "../stand-in/registry.js";
import { folderWith } from "../support/files.js";

const PASSWORD = "dummy-feed-password";
const BASIC = `Basic ${btoa(`reader:${PASSWORD}`)}`;
const lacks = (...programs) =>
  programs.some((name) => spawnSync("sh", ["-c", `command -v ${name}`]).status !== 0);

function zip(files) {
  const folder = folderWith(files);
  const script =
    "import sys, zipfile\nwith zipfile.ZipFile('out.zip', 'w') as z: [z.write(p) for p in sys.argv[1:]]";
  execFileSync("python3", ["-c", script, ...Object.keys(files)], { cwd: folder });
  return readFileSync(join(folder, "out.zip"));
}

/**
 * A private feed that only the company's proxy can find, so that a program that went round the gateway
 * would fail. Its name is under a reserved domain, and is never looked up.
 */
async function privateFeed(tls, authorization = BASIC) {
  return startRegistry({ authorization, tls, hostname: "feed.example.com" });
}

/** Runs a command with a fresh home folder, given only what the gateway hands out for the user's settings. */
async function install(feed, { home = {}, variables = {}, project = {} }, command) {
  const proxy = await startCompanyProxy();
  const { PATH, RUSTUP_HOME = join(homedir(), ".rustup"), PYENV_ROOT } = process.env;
  const machine = { PATH, RUSTUP_HOME, PYENV_ROOT };
  const proxies = { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: feed.certificate };
  const env = { ...machine, ...proxies, ...variables, HOME: folderWith(home) };
  const feeds = await readFeeds(env, []);
  const gateway = await openGateway({ feeds, allowed: [feed.host], via: "port", env });
  const handedOut = JSON.stringify([gateway.variables, gateway.files]);
  expect(secretsOf(feeds).filter((secret) => handedOut.includes(secret))).toEqual([]);

  const cwd = folderWith(project);
  await promisify(execFile)("sh", ["-c", `${command} >&2`], {
    cwd,
    env: { ...commandEnvironment(machine, []), HOME: folderWith(gateway.files), ...gateway.variables },
  }).finally(gateway.close);
  expect([...gateway.reached]).toEqual([feed.host]);
  expect([...gateway.refused]).toEqual([]);
  return cwd;
}

describe.each(["http", "https"])("from a private %s feed behind a company's proxy", (scheme) => {
  const tls = scheme === "https";

  test("npm installs a package, and the lockfile names the feed itself", async () => {
    const feed = await privateFeed(tls, `Bearer ${PASSWORD}`);
    feed.publish("@acme/pad", "1.0.0", { files: { "index.js": "" } });
    const home = { ".npmrc": `@acme:registry=${feed.url}\n//${feed.host}/:_authToken=${PASSWORD}\n` };
    const cwd = await install(
      feed,
      { home, project: { "package.json": "{}" } },
      "npm i @acme/pad --fetch-retries=0",
    );
    expect(existsSync(join(cwd, "node_modules/@acme/pad/index.js"))).toBe(true);
    expect(readFileSync(join(cwd, "package-lock.json"), "utf8")).toContain(
      `${feed.url}@acme/pad/-/pad-1.0.0.tgz`,
    );
  });

  test.skipIf(lacks("pip", "python3"))(
    "pip installs a wheel that lies outside the index's folder",
    async () => {
      const feed = await privateFeed(tls);
      const wheel = "/files/pad-1.0-py3-none-any.whl";
      feed.serve(
        "/simple/pad/",
        `<!DOCTYPE html><a href="${wheel}">pad-1.0-py3-none-any.whl</a>`,
        "text/html",
      );
      feed.serve(
        wheel,
        zip({
          "pad.py": "",
          "pad-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: pad\nVersion: 1.0\n",
          "pad-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
          "pad-1.0.dist-info/RECORD": "",
        }),
      );
      const index = `index-url = ${scheme}://reader:${PASSWORD}@${feed.host}/simple`;
      const home = {
        ".config/pip/pip.conf": `[global]\n${index}\n${tls ? "" : `trusted-host = ${feed.host}`}`,
      };
      const cwd = await install(
        feed,
        { home },
        "pip install --disable-pip-version-check --retries 0 --target out pad",
      );
      expect(existsSync(join(cwd, "out/pad.py"))).toBe(true);
    },
  );

  test.skipIf(lacks("dotnet", "python3"))(
    "dotnet restores from a v3 feed",
    { tags: "exhaustive" },
    async () => {
      const feed = await privateFeed(tls);
      const resources = [{ "@id": `${feed.url}flat/`, "@type": "PackageBaseAddress/3.0.0" }];
      const metadata =
        "<id>Acme.Pad</id><version>1.0.0</version><authors>A</authors><description>D</description>";
      feed.serve("/team/v3/index.json", JSON.stringify({ version: "3.0.0", resources }));
      feed.serve("/flat/acme.pad/index.json", JSON.stringify({ versions: ["1.0.0"] }));
      feed.serve(
        "/flat/acme.pad/1.0.0/acme.pad.1.0.0.nupkg",
        zip({ "Acme.Pad.nuspec": `<package><metadata>${metadata}</metadata></package>` }),
      );
      const home = {
        ".nuget/NuGet/NuGet.Config": `<configuration>
        <packageSources><add key="team" value="${feed.url}team/v3/index.json" allowInsecureConnections="true"/></packageSources>
        <packageSourceCredentials><team>
          <add key="Username" value="reader"/><add key="ClearTextPassword" value="%FEED_PASSWORD%"/>
        </team></packageSourceCredentials>
      </configuration>`,
      };
      const project = {
        "app.csproj": `<Project Sdk="Microsoft.NET.Sdk">
        <PropertyGroup><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework></PropertyGroup>
        <ItemGroup><PackageReference Include="Acme.Pad" Version="1.0.0"/></ItemGroup>
      </Project>`,
      };
      const quiet =
        "DOTNET_NOLOGO=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1";
      const command = `${quiet} dotnet restore --disable-build-servers --packages out`;
      const cwd = await install(feed, { home, project, variables: { FEED_PASSWORD: PASSWORD } }, command);
      expect(existsSync(join(cwd, "out/acme.pad/1.0.0"))).toBe(true);
    },
  );

  test.skipIf(lacks("go", "python3"))("go gets a module", async () => {
    const feed = await privateFeed(tls);
    const [name, manifest] = ["example.com/pad", "module example.com/pad\n"];
    feed.serve(`/go/${name}/@v/list`, "v1.0.0\n");
    feed.serve(`/go/${name}/@v/v1.0.0.info`, '{"Version":"v1.0.0"}');
    feed.serve(`/go/${name}/@v/v1.0.0.mod`, manifest);
    feed.serve(
      `/go/${name}/@v/v1.0.0.zip`,
      zip({ [`${name}@v1.0.0/go.mod`]: manifest, [`${name}@v1.0.0/pad.go`]: "package pad\n" }),
    );
    const home = { ".netrc": `machine feed.example.com login reader password ${PASSWORD}` };
    const variables = { GOPROXY: `${feed.url}go`, GONOSUMDB: "example.com" };
    const project = { "go.mod": "module app\n" };
    const cwd = await install(feed, { home, variables, project }, `go get -modcacherw ${name}@v1.0.0`);
    expect(readFileSync(join(cwd, "go.sum"), "utf8")).toContain(name);
  });

  test.skipIf(lacks("cargo"))(
    "cargo fetches from a registry that replaces the default one",
    { tags: "exhaustive" },
    async () => {
      const feed = await privateFeed(tls, PASSWORD);
      const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\n`;
      const crate = tarball({ "pad-1.0.0/Cargo.toml": manifest("pad"), "pad-1.0.0/src/lib.rs": "" });
      const cksum = createHash("sha256").update(crate).digest("hex");
      feed.serve("/index/config.json", JSON.stringify({ dl: `${feed.url}crates`, "auth-required": true }));
      feed.serve(
        "/index/3/p/pad",
        JSON.stringify({ name: "pad", vers: "1.0.0", deps: [], features: {}, cksum }),
      );
      feed.serve("/crates/pad/1.0.0/download", crate);
      const home = {
        ".cargo/config.toml": `registries.team.index = "sparse+${feed.url}index/"\nsource.crates-io.replace-with = "team"`,
        ".cargo/credentials.toml": `registries.team.token = "${PASSWORD}"`,
      };
      const project = { "Cargo.toml": `${manifest("app")}[dependencies]\npad = "1"\n`, "src/lib.rs": "" };
      await install(feed, { home, project }, "CARGO_NET_RETRY=0 cargo fetch");
      expect(feed.requests.at(-1)).toMatchObject({ path: "/crates/pad/1.0.0/download", status: 200 });
    },
  );

  test.skipIf(lacks("mvn", "keytool"))(
    "Maven gets a parent from a mirror",
    { tags: "exhaustive" },
    async () => {
      const feed = await privateFeed(tls);
      const pom = (body) =>
        `<project><modelVersion>4.0.0</modelVersion>${body}<packaging>pom</packaging></project>`;
      const parent = "<groupId>acme</groupId><artifactId>base</artifactId><version>1</version>";
      feed.serve("/maven/acme/base/1/base-1.pom", pom(parent));
      feed.serve("/maven/acme/base/1/base-1.pom.sha1", createHash("sha1").update(pom(parent)).digest("hex"));
      const home = {
        ".m2/settings.xml": `<settings>
        <servers><server><id>team</id><username>reader</username><password>${PASSWORD}</password></server></servers>
        <mirrors><mirror><id>team</id><mirrorOf>*</mirrorOf><url>${feed.url}maven</url></mirror></mirrors>
      </settings>`,
      };
      const project = { "pom.xml": pom(`<parent>${parent}</parent><artifactId>app</artifactId>`) };
      // Java does not take its home folder from HOME.
      await install(feed, { home, project }, 'MAVEN_OPTS="-Duser.home=$HOME" mvn --batch-mode validate');
    },
  );
});

test("npm's update upgrades a package that newly asks for the latest, and no other", async () => {
  const feed = await startRegistry();
  const cwd = folderWith({ ".npmrc": `registry=${feed.url}\naudit=false\nupdate-notifier=false\n` });
  const env = { PATH: process.env.PATH, HOME: folderWith() };
  const read = async (path) => readFileSync(join(cwd, path), "utf8");
  const update = async (version, dependencies) => {
    for (const name of Object.keys(dependencies)) feed.publish(name, version);
    writeFileSync(join(cwd, "package.json"), JSON.stringify({ dependencies }));
    const paths = ["package.json", "package-lock.json"].filter((path) => existsSync(join(cwd, path)));
    const [project] = await detectProjects({ paths, read });
    await promisify(execFile)("sh", ["-c", project.update], { cwd, env });
    const { packages } = JSON.parse(await read("package-lock.json"));
    return Object.keys(dependencies).map((name) => packages[`node_modules/${name}`].version);
  };

  await update("1.0.0", { asked: "^1", floating: "latest", ranged: "*" });
  expect(await update("2.0.0", { asked: "latest", floating: "latest", ranged: "*" })).toEqual([
    "2.0.0",
    "1.0.0",
    "1.0.0",
  ]);
}, 120_000);
