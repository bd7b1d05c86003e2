import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { folderWith } from "./files.js";

/** The paths of a new self-signed certificate for 127.0.0.1 and a name, and of its key. */
export function loopbackCertificate(name = "localhost") {
  const folder = folderWith();
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(folder, name));
  const subject = ["-subj", "/CN=127.0.0.1", "-addext", `subjectAltName=IP:127.0.0.1,DNS:${name}`];
  const request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert];
  execFileSync("openssl", [...request, ...subject], { stdio: "pipe" });
  return { cert, key };
}
