import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { SandboxGroupSettings } from "../../config/sandbox-group.js";
import { type GroupApi, idSchema, labelsSchema } from "./group-api.js";

const sandboxSchema = z.object({
  id: idSchema,
  state: z.string().nullish(),
  labels: labelsSchema,
  ports: z.array(z.object({ port: z.int(), url: z.string().nullish() })).nullish(),
  sourcesRef: z.object({ diskImage: z.object({ id: z.string().nullish() }).nullish() }).nullish(),
  lifecycle: z.object({ autoDeletePolicy: z.object({ enabled: z.boolean() }).nullish() }).nullish(),
});

export interface MicroVm {
  id: string;
  ownerId: string | undefined;
  /** A "broken" one will never run again. */
  state: "running" | "changing" | "suspended" | "broken";
  /** Where the runner is reached. */
  url: string | undefined;
  diskId: string | undefined;
  /** Whether Azure deletes it by itself once it is left alone. */
  expires: boolean;
}

export const IDLE_SECONDS = 300;

const OWNER = "sixphase-run";
const RUNNER_PORT = 8080;

/** What ends the bill for a run that waits, and for one whose service is gone. Azure replaces it whole, never in part. */
const LIFECYCLE = {
  autoSuspendPolicy: { enabled: true, interval: IDLE_SECONDS, mode: "Memory" },
  autoDeletePolicy: { enabled: true, deleteIntervalInSeconds: 3600 },
};

const STATES: Record<string, MicroVm["state"]> = {
  Running: "running",
  Stopped: "suspended",
  Suspended: "suspended",
  Idle: "suspended",
  Failed: "broken",
  StopFailed: "broken",
  Deleting: "broken",
};

/** This deployment's sandboxes in a group. */
export class Sandboxes {
  /** Azure goes on listing one for a while after it is deleted. */
  readonly #deleted = new LRUCache<string, true>({ max: 10_000 });

  constructor(
    private readonly api: GroupApi,
    private readonly settings: SandboxGroupSettings,
  ) {}

  /** In an order that every replica agrees on. */
  async list(signal?: AbortSignal): Promise<MicroVm[]> {
    const found = await this.api.list(sandboxSchema, "sandboxes", signal);
    return found
      .filter(({ id }) => !this.#deleted.has(id))
      .map(toMicroVm)
      .sort((a, b) => a.id.localeCompare(b.id));
  }

  async get(id: string, signal?: AbortSignal): Promise<MicroVm | undefined> {
    const found = await this.api.find(sandboxSchema, { method: "GET", path: `sandboxes/${id}`, signal });
    return found && toMicroVm(found);
  }

  /** Azure chooses the id, so the labels are all that finds a sandbox if the answer is lost. */
  async create(ownerId: string, diskId: string): Promise<MicroVm> {
    const { cores, allowEgress, confineCommands, callerId, puller } = this.settings;
    const body = {
      labels: this.api.labelled({ [OWNER]: ownerId }),
      sourcesRef: { diskImage: { id: diskId } },
      resources: { cpu: `${cores * 1000}m`, memory: `${cores * 2048}Mi`, disk: `${cores * 20_480}Mi` },
      entrypoint: ["/app/start-runner", ...(confineCommands ? ["as-root"] : [])],
      environment: { SIXPHASE_SANDBOX: confineCommands ? "auto" : "none" },
      ports: [{ port: RUNNER_PORT, auth: { entraId: { enabled: true, objectIds: [callerId] } } }],
      // The runner gives or denies each command the network. infra/README.md says why Azure's rules do not.
      egressPolicy: allowEgress
        ? { defaultAction: "Allow", trafficInspection: "None" }
        : { defaultAction: "Deny", trafficInspection: "Full" },
      // Otherwise a sandbox is served its group's identity.
      identitySettings: [{ identity: puller.resourceId, lifecycle: "None" }],
      lifecycle: LIFECYCLE,
    };
    return toMicroVm(await this.api.read(sandboxSchema, { method: "PUT", path: "sandboxes", body }));
  }

  /** Microsoft's clients ask for the deletion in a call of its own, so creation may not take it. */
  async ensureExpiry({ id, expires }: MicroVm): Promise<void> {
    if (!expires) await this.api.tell({ method: "POST", path: `sandboxes/${id}/lifecycle`, body: LIFECYCLE });
  }

  resume(id: string): Promise<void> {
    return this.api.tell({ method: "POST", path: `sandboxes/${id}/resume`, body: {} });
  }

  async delete(id: string, signal?: AbortSignal): Promise<void> {
    await this.api.tell({ method: "DELETE", path: `sandboxes/${id}`, signal });
    this.#deleted.set(id, true);
  }
}

function toMicroVm({
  id,
  state,
  labels,
  ports,
  sourcesRef,
  lifecycle,
}: z.infer<typeof sandboxSchema>): MicroVm {
  return {
    id,
    ownerId: labels?.[OWNER],
    state: STATES[state ?? ""] ?? "changing",
    url: ports?.find(({ port }) => port === RUNNER_PORT)?.url ?? undefined,
    diskId: sourcesRef?.diskImage?.id ?? undefined,
    expires: lifecycle?.autoDeletePolicy?.enabled ?? false,
  };
}
