import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { promisify } from "node:util";
import type { Environment } from "../../config/settings.js";
import { commandEnvironment } from "../sandbox/variables.js";
import { installFolder } from "./programs.js";

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/cert.pem",
];

/** Each names a bundle for some client. .NET, Go and uv read SSL_CERT_FILE; Yarn and corepack follow Node. */
export const BUNDLE_VARIABLES = [
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "PIP_CERT",
  "CARGO_HTTP_CAINFO",
  "GIT_SSL_CAINFO",
  "npm_config_cafile",
];

/** The well-known password of Java's own store, which guards nothing secret. */
export const JAVA_STORE_PASSWORD = "changeit";

/** Only the certificates, since a PEM file can hold a key as well. */
export function certificatesIn(pem: string): string[] {
  return pem.match(/-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----/g) ?? [];
}

/** The authorities that the environment adds. */
export function addedRoots(env: Environment): Promise<string[]> {
  return readRoots(BUNDLE_VARIABLES.flatMap((name) => env[name] || []));
}

export async function machineRoots(): Promise<string[]> {
  return [...rootCertificates, ...(await readRoots(SYSTEM_BUNDLES))];
}

/** Each certificate once, however its lines were wrapped. */
export function distinct(certificates: readonly string[]): string[] {
  return [...new Map(certificates.map((pem) => [pem.replace(/\s/g, ""), pem])).values()];
}

export async function writeBundle(folder: string, certificates: readonly string[]): Promise<string> {
  const path = join(folder, "ca-bundle.pem");
  await writeFile(path, `${certificates.join("\n")}\n`);
  return path;
}

/** Java's own trust store with one more authority. Undefined where there is no Java that works. */
export async function writeJavaStore(
  folder: string,
  certificate: string,
  env: Environment,
): Promise<string | undefined> {
  const java = env.JAVA_HOME || (await installFolder("keytool", env));
  if (!java) return undefined;
  const [store, added] = [join(folder, "java-trust-store"), join(folder, "gateway-ca.pem")];
  await writeFile(added, certificate);
  for (const roots of ["jre/lib/security/cacerts", "lib/security/cacerts"]) {
    const bytes = await readFile(join(java, roots)).catch(() => undefined);
    if (bytes) await writeFile(store, bytes);
  }
  const args = ["-importcert", "-noprompt", "-alias", "sixphase", "-file", added, "-keystore", store];
  return promisify(execFile)(
    join(java, "bin/keytool"),
    ["-J-XX:TieredStopAtLevel=1", ...args, "-storepass", JAVA_STORE_PASSWORD],
    { env: commandEnvironment(env, []), timeout: 30_000 },
  ).then(
    () => store,
    () => undefined,
  );
}

async function readRoots(paths: readonly string[]): Promise<string[]> {
  const texts = await Promise.all([...new Set(paths)].map((path) => readFile(path, "utf8").catch(() => "")));
  return texts.flatMap(certificatesIn);
}
