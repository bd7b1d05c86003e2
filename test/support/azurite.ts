import { join } from "node:path";
import { generateAccountSASQueryParameters, StorageSharedKeyCredential } from "@azure/storage-blob";
import { launch, PROJECT } from "./process.js";

// The emulator's account and key, which are public and the same everywhere.
const ACCOUNT = "devstoreaccount1";
const ACCOUNT_KEY =
  "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

/** Starts an empty Azurite, in memory and on free loopback ports. */
export async function startAzurite() {
  const ports = ["blob", "queue", "table"].flatMap((name) => [
    `--${name}Host`,
    "127.0.0.1",
    `--${name}Port`,
    "0",
  ]);
  const flags = ["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"];
  const program = join(PROJECT, "node_modules/azurite/dist/src/azurite.js");
  const running = launch(process.execPath, [program, ...ports, ...flags], {
    env: { PATH: process.env.PATH },
  });

  let connectionString = `DefaultEndpointsProtocol=http;AccountName=${ACCOUNT};AccountKey=${ACCOUNT_KEY};`;
  for (const name of ["Blob", "Queue", "Table"]) {
    const [, url] = await running.printed(
      new RegExp(`${name} service is successfully listening at (\\S+)\\n`),
    );
    connectionString += `${name}Endpoint=${url}/${ACCOUNT};`;
  }
  return {
    connectionString,
    enqueue: (queue, text) => enqueue(connectionString, queue, text),
    stop: () => running.kill(),
  };
}

/** Sends a message as the queue trigger expects it, in base64. The queue is made if need be. */
async function enqueue(connectionString, queue, text) {
  const [, endpoint] = connectionString.match(/QueueEndpoint=([^;]+)/);
  const grant = {
    services: "q",
    resourceTypes: "co",
    permissions: "acw",
    expiresOn: new Date(Date.now() + 600_000),
  };
  const signature = generateAccountSASQueryParameters(
    grant,
    new StorageSharedKeyCredential(ACCOUNT, ACCOUNT_KEY),
  );
  await fetch(`${endpoint}/${queue}?${signature}`, { method: "PUT" });
  const body = `<QueueMessage><MessageText>${Buffer.from(text).toString("base64")}</MessageText></QueueMessage>`;
  const response = await fetch(`${endpoint}/${queue}/messages?${signature}`, { method: "POST", body });
  if (!response.ok) throw new Error(`Azurite refused the message: ${await response.text()}`);
}
