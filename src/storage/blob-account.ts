import { ManagedIdentityCredential } from "@azure/identity";
import { BlobServiceClient, type ContainerClient } from "@azure/storage-blob";
import type { Environment } from "../config/settings.js";
import { UserError } from "../errors.js";

const CONTAINER = "sixphase-runs";

/** The run store's container, in the account that the Functions host itself is set up to use. */
export function runContainer(env: Environment): ContainerClient {
  return storageAccount(env).getContainerClient(CONTAINER);
}

function storageAccount(env: Environment): BlobServiceClient {
  if (env.AzureWebJobsStorage) return BlobServiceClient.fromConnectionString(env.AzureWebJobsStorage);

  const { AzureWebJobsStorage__accountName: account, AzureWebJobsStorage__clientId: clientId } = env;
  const url =
    env.AzureWebJobsStorage__blobServiceUri || (account && `https://${account}.blob.core.windows.net`);
  if (!url) {
    throw new UserError(
      "Set AzureWebJobsStorage to a connection string, or AzureWebJobsStorage__accountName to use a managed identity.",
    );
  }
  // Not DefaultAzureCredential, which would go on to try whatever other logins the machine has.
  return new BlobServiceClient(
    url,
    clientId ? new ManagedIdentityCredential({ clientId }) : new ManagedIdentityCredential(),
  );
}
