import { BlobServiceClient, type ContainerClient } from "@azure/storage-blob";
import { QueueServiceClient } from "@azure/storage-queue";
import type { Environment } from "../config/settings.js";
import { UserError } from "../errors.js";
import { managedIdentity } from "./identity.js";
import type { SendToQueue } from "./storage.js";

// Both use the storage account that the Functions host itself is set up to use.

const CONTAINER = "sixphase-runs";

export function runContainer(env: Environment): ContainerClient {
  const account = env.AzureWebJobsStorage
    ? BlobServiceClient.fromConnectionString(env.AzureWebJobsStorage)
    : new BlobServiceClient(endpoint(env, "blob"), managedIdentity(env));
  return account.getContainerClient(CONTAINER);
}

export function queueSender(env: Environment): SendToQueue {
  const account = env.AzureWebJobsStorage
    ? QueueServiceClient.fromConnectionString(env.AzureWebJobsStorage)
    : new QueueServiceClient(endpoint(env, "queue"), managedIdentity(env));
  return async (name, text) => {
    const queue = account.getQueueClient(name);
    await queue.createIfNotExists();
    // The queue trigger expects base64.
    await queue.sendMessage(Buffer.from(text).toString("base64"));
  };
}

function endpoint(env: Environment, service: "blob" | "queue"): string {
  const account = env.AzureWebJobsStorage__accountName;
  const setting = `AzureWebJobsStorage__${service}ServiceUri`;
  const url = env[setting] || (account && `https://${account}.${service}.core.windows.net`);
  if (url) return url;
  throw new UserError(
    `Set AzureWebJobsStorage to a connection string, or for a managed identity set AzureWebJobsStorage__accountName or ${setting}.`,
  );
}
