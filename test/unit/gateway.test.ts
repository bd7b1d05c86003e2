import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { openGateway } from "../../src/workspace/registries/gateway.js";
import { readFeeds } from "../../src/workspace/registries/read-feeds.js";
import { startCompanyProxy } from "../stand-in/company-proxy.js";
import { startRegistry } from "../stand-in/registry.js";
import { folderWith } from "../support/files.js";

test.each([false, true])("npm installs from a private feed behind a proxy (TLS: %s)", async (tls) => {
  const registry = await startRegistry({ token: "dummy-token", tls });
  const proxy = await startCompanyProxy();
  registry.publish("@acme/pad", "1.0.0", { files: { "index.js": "" } });
  const npmrc = `registry=${registry.url}\n//${registry.host}/:_authToken=dummy-token\nproxy=${proxy.url}\n`;
  const { PATH } = process.env;
  const env = { PATH, HOME: folderWith({ ".npmrc": npmrc }), NODE_EXTRA_CA_CERTS: registry.certificate };
  const feeds = await readFeeds(env, ["node"]);
  const gateway = await openGateway({ feeds, allowed: feeds.hosts, via: "port", env });
  await promisify(execFile)(
    "npm",
    ["i", "@acme/pad", "--no-audit", "--no-update-notifier", "--fetch-retries=0"],
    {
      cwd: folderWith({ "package.json": "{}" }),
      env: { PATH, HOME: folderWith(gateway.files), ...gateway.variables },
    },
  ).finally(gateway.close);
  expect([...gateway.reached]).toEqual([registry.host]);
  expect(proxy.requests).not.toEqual([]);
});
