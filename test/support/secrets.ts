import { generateKeyPairSync } from "node:crypto";

// Made at run time, so that this repository holds nothing that looks like a secret.
const letters = (length) =>
  Array.from({ length }, (_, index) => "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7"[(index * 7) % 27]).join("");

export const GITHUB_TOKEN = `ghp_${letters(36)}`;
export const AWS_SECRET = letters(40).split("").reverse().join("");
export const PRIVATE_KEY = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
  type: "pkcs8",
  format: "pem",
});
