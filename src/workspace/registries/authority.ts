import { KeyObject, randomUUID, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import { bareHost } from "../../system/hosts.js";

/** A throwaway certificate authority. Its keys are never written anywhere. */
export interface Authority {
  /** As PEM. */
  certificate: string;
  /** What to answer a handshake for an origin with. Default: for loopback. */
  contextFor(origin?: URL): Promise<SecureContext>;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];
const DAY_MS = 24 * 60 * 60 * 1000;

export async function createAuthority(): Promise<Authority> {
  const x509 = await import("@peculiar/x509");
  const { KeyUsageFlags, X509CertificateGenerator } = x509;
  const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const [own, served] = await Promise.all([newKeys(), newKeys()]);
  const issuer = `CN=Sixphase gateway ${randomUUID()}`;
  const signed = {
    issuer,
    signingKey: own.privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 7 * DAY_MS),
  };
  const root = await X509CertificateGenerator.create({
    ...signed,
    subject: issuer,
    publicKey: own.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(KeyUsageFlags.keyCertSign | KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(own.publicKey),
    ],
  });

  async function issue(hosts: string[]): Promise<SecureContext> {
    const leaf = await X509CertificateGenerator.create({
      ...signed,
      subject: "CN=Package feed",
      publicKey: served.publicKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension(
          hosts.map((value) => ({ type: isIP(value) ? ("ip" as const) : ("dns" as const), value })),
        ),
        new x509.KeyUsagesExtension(KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        // Python's strict verification wants it.
        await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
      ],
    });
    const key = KeyObject.from(served.privateKey).export({ type: "pkcs8", format: "pem" });
    return createSecureContext({ key, cert: leaf.toString("pem") });
  }

  const contexts = new Map<string | undefined, Promise<SecureContext>>();
  return {
    certificate: root.toString("pem"),
    contextFor(origin) {
      const host = origin && bareHost(origin);
      // Through a proxy, npm checks the certificate of a bare address against "localhost".
      const context =
        contexts.get(host) ?? issue(host ? [host, ...(isIP(host) ? ["localhost"] : [])] : LOOPBACK);
      contexts.set(host, context);
      return context;
    },
  };
}
