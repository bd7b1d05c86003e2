import { createHash } from "node:crypto";
import { z } from "zod";
import type { SandboxGroupSettings } from "../../config/sandbox-group.js";
import { SingleFlight } from "../../system/single-flight.js";
import { WorkspaceError } from "../git/history.js";
import { oneLine } from "./azure-client.js";
import { GROUP, type GroupApi, idSchema, labelsSchema } from "./group-api.js";
import { HostStarting } from "./host.js";

const diskSchema = z.object({
  id: idSchema,
  labels: labelsSchema,
  status: z.object({ state: z.string(), createdAt: z.string() }),
});
type Disk = z.infer<typeof diskSchema>;

const conversionSchema = z.object({
  status: z.string(),
  errorMessage: z.string().nullish(),
  diskImage: z.object({ id: idSchema }).nullish(),
});

/** A label's value is short and plain, which an image's name is not. */
const IMAGE = "sixphase-image";
const READY = ["Ready", "Succeeded"];
const FAILED = ["Failed", "Canceled", "Cancelled"];
const LONGEST_CONVERSION_MS = 1_800_000;
/** During an upgrade, each release's replicas see the other's disk as not their own. */
const KEPT_AT_LEAST_MS = 86_400_000;

/** A sandbox boots from a disk, which the group converts from the registry's image once for each release. */
export class DiskImage {
  readonly #hash: string;
  readonly #looks = new SingleFlight<string>();
  #conversion: { operationId: string; since: number } | undefined;

  constructor(
    private readonly api: GroupApi,
    private readonly settings: SandboxGroupSettings,
  ) {
    this.#hash = createHash("sha256").update(settings.image).digest("hex").slice(0, 32);
  }

  /** Starts the conversion if need be. That takes minutes, during which this throws `HostStarting`. */
  id(): Promise<string> {
    return this.#looks.share("id", async () => {
      const ready = this.#readyAmong(await this.#list());
      if (!ready) return this.#convert();
      this.#conversion = undefined;
      return ready.id;
    });
  }

  /** Removes earlier releases' disks, and the spare one that two replicas make by converting at once. */
  async removeOthers(inUse: ReadonlySet<string | undefined>): Promise<void> {
    const disks = await this.#list();
    const current = this.#readyAmong(disks);
    for (const { id, status } of disks) {
      const isOld = Date.now() - Date.parse(status.createdAt) > KEPT_AT_LEAST_MS;
      if (isOld && id !== current?.id && !inUse.has(id))
        await this.api.tell({ method: "DELETE", path: `diskimages/${id}` });
    }
  }

  #list(): Promise<Disk[]> {
    return this.api.list(diskSchema, "diskimages");
  }

  #readyAmong(disks: readonly Disk[]): Disk | undefined {
    return disks
      .filter(({ labels, status }) => labels?.[IMAGE] === this.#hash && READY.includes(status.state))
      .sort((a, b) => a.id.localeCompare(b.id))[0];
  }

  async #convert(): Promise<string> {
    const conversion = this.#conversion ?? (await this.#start());
    this.#conversion = conversion;
    const path = `diskimages/operations/${conversion.operationId}`;
    const found = await this.api.find(conversionSchema, { method: "GET", path });
    const isDone = found?.status === "Succeeded" && found.diskImage;
    if (
      !isDone &&
      found &&
      !FAILED.includes(found.status) &&
      Date.now() - conversion.since < LONGEST_CONVERSION_MS
    )
      throw new HostStarting(
        GROUP,
        "it is preparing this release's sandbox image, which takes a few minutes",
      );

    this.#conversion = undefined;
    if (isDone) return isDone.id;
    const why = oneLine(found?.errorMessage ?? `its state is ${found?.status ?? "unknown"}`);
    const failure = `it could not make a disk from ${this.settings.image}: ${why}`;
    if (this.api.isNewlyDeployed)
      throw new HostStarting(GROUP, `${failure}. Its role on the registry may be too new`);
    throw new WorkspaceError(
      `The sandbox group failed, since ${failure}. Check that the image is in the registry and that the group's identity has AcrPull there, or run \`azd up\`.`,
    );
  }

  async #start(): Promise<{ operationId: string; since: number }> {
    const { image, puller } = this.settings;
    const body = {
      labels: this.api.labelled({ [IMAGE]: this.#hash }),
      // The first version of this call ignores a managed identity.
      source: { kind: "registry", imageUrl: image, managedIdentityClientId: puller.clientId },
    };
    const accepted = z.object({ operationId: z.string().regex(/^\w[\w.-]*$/) });
    const { operationId } = await this.api.read(accepted, {
      method: "PUT",
      path: "diskimages/v2/async",
      body,
    });
    return { operationId, since: Date.now() };
  }
}
