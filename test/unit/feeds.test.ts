// biome-ignore-all lint/suspicious/noTemplateCurlyInString: config files name variables that way.
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { secretsOf } from "../../src/workspace/registries/credentials.js";
import { feedsSchema } from "../../src/workspace/registries/feeds.js";
import { loginFor } from "../../src/workspace/registries/logins.js";
import { readFeeds } from "../../src/workspace/registries/settings/read-feeds.js";
import { folderWith } from "../support/files.js";

const basic = (pair) => `Basic ${btoa(pair)}`;

/** Every credential in these tests has "secret" in it, and none may be handed to a command or a notice. */
async function read(files, variables = {}, toolchains = []) {
  const home = folderWith(files);
  const feeds = feedsSchema.parse(await readFeeds({ HOME: home, ...variables }, toolchains));
  expect(JSON.stringify([feeds.variables, feeds.files, feeds.notices, feeds.hosts])).not.toMatch(/secret/);
  return { ...feeds, home, login: (url) => loginFor(feeds.logins, new URL(url)) };
}

describe("npm, pnpm and Yarn", () => {
  test("registries, scopes and each kind of login are read, and only harmless settings are kept", async () => {
    const npmrc = `registry=https://a.example.com/npm/
      @acme:registry=http://b.example.com:8080
      //a.example.com/npm/:_authToken=\${TOKEN}
      //b.example.com:8080/:_auth=${btoa("me:secret-b")}
      //c.example.com/:username=me
      //c.example.com/:_password="${btoa("secret-c")}"
      legacy-peer-deps=true
      otp=secret-otp`;
    const feeds = await read({ ".npmrc": npmrc }, { TOKEN: "secret-a" });
    expect(feeds.hosts).toEqual(
      expect.arrayContaining(["a.example.com:443", "b.example.com:8080", "c.example.com:443"]),
    );
    expect(feeds.login("https://a.example.com/npm/pad")).toBe("Bearer secret-a");
    expect(feeds.login("https://a.example.com/admin")).toBeUndefined();
    expect(feeds.login("http://a.example.com/npm/pad")).toBeUndefined();
    expect(feeds.login("http://b.example.com:8080/pad")).toBe(basic("me:secret-b"));
    expect(feeds.login("https://c.example.com/pad")).toBe(basic("me:secret-c"));
    expect(feeds.files[".npmrc"]).toBe(
      "registry=https://a.example.com/npm/\n@acme:registry=http://b.example.com:8080\nlegacy-peer-deps=true\n",
    );
    expect(feeds.privateFiles).toEqual([join(feeds.home, ".npmrc")]);
  });

  test("variables in either case win over the user's file, which wins over the machine's", async () => {
    const prefix = folderWith({ "etc/npmrc": "nodedir=/machine\nsave-exact=true" });
    const { files, login } = await read(
      { ".npmrc": "registry=https://a.example.com\nnodedir=/user" },
      { NPM_CONFIG_REGISTRY: "https://me:secret%2F1@b.example.com/", npm_config_prefix: prefix },
    );
    expect(files[".npmrc"]).toBe("nodedir=/user\nsave-exact=true\nregistry=https://b.example.com/\n");
    expect(login("https://b.example.com/pad")).toBe(basic("me:secret/1"));
  });

  test("a token from a variable that is not set is left out, with a notice", async () => {
    const { login, notices } = await read({ ".npmrc": "//a.example.com/:_authToken=${MISSING}" });
    expect(login("https://a.example.com/")).toBeUndefined();
    expect(notices).toEqual([expect.stringContaining("uses MISSING, which is not set")]);
  });

  test("Yarn's two files and corepack's variables are read", async () => {
    const berry = `npmRegistryServer: https://a.example.com
npmAuthToken: \${TOKEN:-unused}
npmScopes:
  acme: { npmRegistryServer: "https://b.example.com/npm", npmAlwaysAuth: true }
  solo: { npmAuthToken: secret-solo }
npmRegistries:
  //b.example.com/npm: { npmAuthIdent: "me:secret-b" }`;
    const { files, variables, login } = await read(
      {
        ".yarnrc.yml": berry,
        ".yarnrc": '# Generated.\nregistry "https://d.example.com"\nlastUpdateCheck 1',
      },
      { TOKEN: "secret-a", COREPACK_NPM_REGISTRY: "https://c.example.com/", COREPACK_NPM_TOKEN: "secret-c" },
    );
    expect(parseYaml(files[".yarnrc.yml"])).toEqual({
      npmRegistryServer: "https://a.example.com",
      npmScopes: { acme: { npmRegistryServer: "https://b.example.com/npm" } },
    });
    expect(files[".yarnrc"]).toBe('"registry" "https://d.example.com"\n');
    expect(variables.COREPACK_NPM_REGISTRY).toBe("https://c.example.com");
    expect(
      ["a.example.com/pad", "a.example.com/@solo%2fpad", "b.example.com/npm/pad", "c.example.com/pnpm"].map(
        (url) => login(`https://${url}`),
      ),
    ).toEqual(["Bearer secret-a", "Bearer secret-solo", basic("me:secret-b"), "Bearer secret-c"]);
  });
});

test("NuGet's sources are merged, cleared, mapped and signed in to", async () => {
  const config = (body) => `\uFEFF<?xml version="1.0"?>\n<configuration>${body}</configuration>`;
  const feeds = await read(
    {
      ".nuget/NuGet/config/old.config": config(
        '<packageSources><add key="old" value="https://old.example.com"/></packageSources>',
      ),
      ".nuget/NuGet/local/pad.nupkg": "",
      ".nuget/NuGet/NuGet.Config": config(`
        <packageSources>
          <clear/>
          <add key="Team A" value="https://a.example.com/one/v3/index.json" protocolVersion="3"/>
          <add key="two" value="https://a.example.com/two/v3/index.json"/>
          <add key="locked" value="https://b.example.com/index.json"/>
          <add key="off" value="https://off.example.com"/>
          <add key="local" value="local"/>
        </packageSources>
        <disabledPackageSources><add key="off" value="true"/></disabledPackageSources>
        <packageSourceCredentials>
          <Team_x0020_A><add key="Username" value="me"/><add key="ClearTextPassword" value="%PASS%&amp;"/></Team_x0020_A>
          <locked><add key="Username" value="me"/><add key="Password" value="secret-encrypted"/></locked>
        </packageSourceCredentials>
        <apikeys><add key="https://a.example.com" value="secret-key"/></apikeys>
        <packageSourceMapping><packageSource key="two"><package pattern="Acme.*"/></packageSource></packageSourceMapping>`),
    },
    { PASS: "secret-1", NuGetPackageSourceCredentials_two: "Username=me;Password=secret-2" },
  );
  expect(feeds.login("https://a.example.com/one/flat/pad")).toBe(basic("me:secret-1&"));
  expect(feeds.login("https://a.example.com/two/flat/pad")).toBe(basic("me:secret-2"));
  expect(feeds.folders).toContain(join(feeds.home, ".nuget/NuGet/local"));
  expect(feeds.notices).toEqual([expect.stringContaining("NuGetPackageSourceCredentials_locked")]);
  const written = feeds.files[".nuget/NuGet/NuGet.Config"];
  expect(written.match(/(?<=<add key=")[^"]+/g)).toEqual(["Team A", "two", "locked", "local"]);
  expect(written).toContain('<package pattern="Acme.*"/>');
  expect(feeds.hosts.join()).not.toMatch(/old|off/);
});

describe("Python", () => {
  test("pip's indexes take logins from their URLs and from .netrc, whose other hosts are left alone", async () => {
    const wheels = folderWith();
    const { variables, login, hosts, folders } = await read(
      {
        ".pip/pip.conf": `[global]\nindex_url = https://me:secret-a@a.example.com/simple\nextra-index-url =\n  https://b.example.com/simple\n  https://secret-token@c.example.com/simple\n`,
        ".netrc":
          'machine b.example.com\n login me\n password "secret b"\nmachine mail.example.com login me password secret-mail\ndefault login me password secret-any',
      },
      { PIP_FIND_LINKS: wheels },
    );
    expect(variables).toMatchObject({
      PIP_INDEX_URL: "https://a.example.com/simple",
      PIP_EXTRA_INDEX_URL: "https://b.example.com/simple https://c.example.com/simple",
    });
    expect(["a", "b", "c", "mail"].map((name) => login(`https://${name}.example.com/files/pad.whl`))).toEqual(
      [basic("me:secret-a"), basic("me:secret b"), basic("secret-token:"), undefined],
    );
    expect(hosts).not.toContain("mail.example.com:443");
    expect(folders).toContain(wheels);
  });

  test("uv's and Poetry's logins are found by the index's name", async () => {
    const poetry = folderWith({
      "config.toml": '[repositories.our-feed]\nurl = "https://c.example.com/simple"',
      "auth.toml": '[http-basic.our-feed]\nusername = "me"\npassword = "secret-c"',
    });
    const { files, variables, login } = await read(
      {
        ".config/uv/uv.toml":
          'publish-token = "secret"\n[[index]]\nname = "my-feed"\nurl = "https://a.example.com/simple"\ndefault = true',
      },
      {
        UV_INDEX_MY_FEED_USERNAME: "me",
        UV_INDEX_MY_FEED_PASSWORD: "secret-a",
        UV_INDEX: "extra=https://me:secret-b@b.example.com/simple",
        POETRY_CONFIG_DIR: poetry,
      },
    );
    expect(parseToml(files[".config/uv/uv.toml"])).toEqual({
      index: [{ name: "my-feed", url: "https://a.example.com/simple", default: true }],
    });
    expect(variables.UV_INDEX).toBe("extra=https://b.example.com/simple");
    for (const name of "abc") expect(login(`https://${name}.example.com/`)).toBe(basic(`me:secret-${name}`));
  });
});

test("Go's proxies keep their order and separators", async () => {
  const { variables, hosts, login } = await read(
    { ".netrc": "machine b.example.com login me password secret-b" },
    { GOPROXY: "https://me:secret-a@a.example.com/go|b.example.com,direct", GOSUMDB: "sum.example.com+key" },
  );
  expect(variables).toMatchObject({
    GOPROXY: "https://a.example.com/go|https://b.example.com,direct",
    GOSUMDB: "sum.example.com+key",
  });
  expect(hosts).toContain("sum.example.com:443");
  expect(login("https://a.example.com/go/pad")).toBe(basic("me:secret-a"));
  expect(login("https://b.example.com/pad")).toBe(basic("me:secret-b"));
  const GOENV = join(folderWith({ env: "GOPRIVATE=git.example.com\nGOSUMDB=off\nGOAUTH=secret" }), "env");
  expect((await read({}, { GOENV })).variables).toMatchObject({
    GOPRIVATE: "git.example.com",
    GOSUMDB: "off",
  });
});

test("Cargo gets a placeholder for each token", async () => {
  const { files, variables, login, folders, home } = await read(
    {
      ".cargo/config.toml":
        'registries.our-feed.index = "sparse+https://a.example.com/index/"\nsource.vendored.directory = "vendor"\nenv.KEY = "secret"',
      ".cargo/credentials.toml":
        'registry.token = "secret-publish"\nregistries.our-feed.token = "Bearer secret-a"',
      "vendor/pad": "",
    },
    {
      CARGO_REGISTRIES_OTHER_INDEX: "sparse+https://b.example.com/",
      CARGO_REGISTRIES_OTHER_TOKEN: "secret-b",
    },
  );
  expect(parseToml(files[".cargo/config.toml"])).toMatchObject({
    registries: {
      "our-feed": { index: "sparse+https://a.example.com/index/", token: "added-by-the-gateway" },
    },
    source: { vendored: { directory: join(home, "vendor") } },
  });
  expect(variables.CARGO_REGISTRIES_OTHER_TOKEN).toBe("added-by-the-gateway");
  expect([login("https://a.example.com/crates/pad"), login("https://b.example.com/")]).toEqual([
    "Bearer secret-a",
    "secret-b",
  ]);
  expect(folders).toContain(join(home, "vendor"));
});

test("Maven's mirrors, repositories, servers and proxy are read", async () => {
  const settings = `<settings>
    <servers>
      <server><id>a</id><username>me</username><password>\${env.PASS}</password></server>
      <server><id>b</id><configuration><httpHeaders><property><name>Authorization</name><value>Bearer secret-b</value></property></httpHeaders></configuration></server>
    </servers>
    <mirrors>
      <mirror><id>a</id><mirrorOf>central</mirrorOf><url>https://a.example.com/maven</url></mirror>
      <mirror><id>no</id><mirrorOf>old</mirrorOf><url>http://blocked.example.com/</url><blocked>true</blocked></mirror>
    </mirrors>
    <profiles><profile>
      <id>team</id><properties><gpg.passphrase>secret</gpg.passphrase></properties>
      <repositories><repository><id>b</id><url>https://b.example.com/</url><snapshots><enabled>true</enabled></snapshots></repository></repositories>
    </profile></profiles>
    <activeProfiles><activeProfile>team</activeProfile></activeProfiles>
    <proxies><proxy><host>proxy.example.com</host><username>me</username><password>secret/p</password><nonProxyHosts>*.example.org|localhost</nonProxyHosts></proxy></proxies>
  </settings>`;
  const { files, login, hosts, proxy } = await read({ ".m2/settings.xml": settings }, { PASS: "secret-a" });
  expect([login("https://a.example.com/maven/pad"), login("https://b.example.com/pad")]).toEqual([
    basic("me:secret-a"),
    "Bearer secret-b",
  ]);
  expect(hosts).not.toContain("blocked.example.com:80");
  expect(files[".m2/settings.xml"]).toMatch(
    /<mirrorOf>central<.*<blocked>true<.*<enabled>true<.*<activeProfile>team</s,
  );
  const url = "http://me:secret%2Fp@proxy.example.com:8080/";
  expect(proxy).toEqual({ http: url, https: url, except: ["*.example.org", "localhost"] });
});

test("the environment's proxy comes first, then a package manager's", async () => {
  const npm = { ".npmrc": "https-proxy=http://npm.example.com:1\nnoproxy=a.example.com" };
  const gradle = { ".gradle/gradle.properties": "systemProp.https.proxyHost=gradle.example.com" };
  expect((await read(npm, { HTTPS_PROXY: "env.example.com:1", NO_PROXY: "a, b" })).proxy).toEqual({
    https: "http://env.example.com:1/",
    except: ["a", "b"],
  });
  expect((await read(npm)).proxy).toMatchObject({
    https: "http://npm.example.com:1/",
    except: ["a.example.com"],
  });
  expect((await read(gradle)).proxy.https).toBe("http://gradle.example.com:443/");
  expect((await read({}, { ALL_PROXY: "socks5://me:secret@example.com" })).notices).toHaveLength(1);
});

test("only the toolchains' programs are asked for their defaults", async () => {
  const program = (output) => ({ content: `#!/bin/sh\nprintf '${output}\\n'`, mode: 0o755 });
  const PATH = folderWith({
    npm: program("https://npm.example.com/"),
    dotnet: program("E https://nuget.example.com/v3/index.json\\nD https://off.example.com"),
    go: program("https://go.example.com,direct\\nsum.example.com"),
  });
  const asked = async (toolchains) =>
    (await readFeeds({ HOME: folderWith(), PATH }, toolchains)).hosts.flatMap(
      (host) => /^\w+(?=\.example)/.exec(host) ?? [],
    );
  expect(await asked(["node", "cargo"])).toEqual(["npm"]);
  expect(await asked(undefined)).toEqual(["go", "npm", "nuget", "sum"]);
});

test.each([
  [".nuget/NuGet/NuGet.Config", "<configuration><secret></configuration>"],
  [".m2/settings.xml", "secret"],
  [".cargo/config.toml", "token = secret"],
  [".config/uv/uv.toml", 'index = "secret"'],
  [".yarnrc.yml", "npmAuthToken: [secret"],
  [".pip/pip.conf", "secret"],
])("a malformed %s gives a notice that does not quote it", async (path, content) => {
  const { notices, hosts } = await read({ [path]: content, ".npmrc": "registry=https://a.example.com" });
  expect(notices).toEqual([expect.stringContaining(path)]);
  expect(hosts).toContain("a.example.com:443");
});

test("every credential is listed raw and encoded, and a user's name is not", async () => {
  const feeds = await read(
    { ".npmrc": "registry=https://me:secret%2Fa@a.example.com\n//b.example.com/:_authToken=secret-b" },
    { HTTP_PROXY: "http://you:secret%40p@proxy.example.com" },
  );
  const secrets = secretsOf(feeds);
  const raw = ["secret/a", "secret%2Fa", "secret-b", "secret@p", "secret%40p"];
  expect(secrets).toEqual(
    expect.arrayContaining([...raw, ...["secret/a", "me:secret/a", "you:secret@p"].map(btoa)]),
  );
  expect(secrets).not.toContain("me");
});
