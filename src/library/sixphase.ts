import { Client, type Outgoing, type Reply } from "../api/client.js";
import { UserError } from "../errors.js";
import type { Log } from "../host/functions.js";
import type { Host } from "../host/host.js";
import { pinnedBy, reasonToLeave } from "../host/needs.js";
import { routeTo } from "../models/providers.js";
import { load } from "../system/lazy.js";
import { Agents } from "./agents.js";
import { functionSchema } from "./define-tool.js";
import type { ProgramOptions } from "./options.js";
import { readOptions } from "./program.js";

export interface SixphaseOptions<Schemas = Record<string, unknown>, ToolName extends string = string>
  extends ProgramOptions<Schemas, ToolName> {
  /** Hears what an operator should know, such as that a run has been left alone. Default: `console.warn`. */
  log?: Log;
}

/** Sixphase in this process, on the embedded host. */
export class Sixphase<Schemas = Record<string, unknown>> extends Agents<Schemas> {
  readonly #host: Host;

  constructor(host: Host) {
    const client = new Client({ url: "http://localhost" }, (request) => send(host, request));
    super(client, (id, watch) => attend(host, id, watch));
    this.#host = host;
  }

  /** Lets each step that is under way end, and starts no other. Unfinished runs carry on at the next start. */
  close(): Promise<void> {
    return this.#host.close();
  }
}

/** Checks the options and the config, and carries on with what this program left unfinished in `home`. */
export async function createSixphase<
  Schemas = Record<string, unknown>,
  const ToolName extends string = never,
>(options: SixphaseOptions<Schemas, ToolName> = {}): Promise<Sixphase<Schemas>> {
  const { settings, program } = readOptions(options as ProgramOptions, { log: functionSchema.optional() });
  const { log = console.warn } = options;
  const { createHost } = await import("../host/host.js");
  // Like the CLI, a program may work wherever its user can, unless the operator has said where.
  const repos = settings.repos.length > 0 ? settings.repos : "any";
  const host = createHost({ ...settings, repos }, () => import("../../functions/register.js"), log, program);
  try {
    // All is loaded now, so that no run waits for it.
    const [{ loadConfig }] = await Promise.all([load(host.services), host.functions()]);
    for (const warning of (await loadConfig()).warnings) log(warning);
    await host.engine.serve(async (id) => {
      const pinned = await pinnedBy(id, host.services);
      const { name = "", in_code, tools = [] } = pinned?.workflow ?? {};
      const isOwn = in_code ? Object.hasOwn(program.code.workflows, name) : tools.length > 0;
      return isOwn && !(await findMissingKey(host, id));
    });
    await host.startTimers();
    return new Sixphase(host);
  } catch (error) {
    await host.close();
    throw error;
  }
}

/** Once closed, it could store a run but never work on it. */
async function send({ engine, router }: Host, request: Outgoing): Promise<Reply> {
  if (!engine.closing.aborted || request.method === "GET") return router.call(request);
  return Response.json({ detail: "Sixphase has been closed, so it can only be read." }, { status: 503 });
}

async function attend(host: Host, id: string, watch: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const { engine, services } = host;
  const stopped = new AbortController();
  const onStalled = (stalled: string, error: unknown): void => void (stalled === id && stopped.abort(error));
  const onClosing = (): void =>
    stopped.abort(
      new UserError(
        `Sixphase was closed while it was waiting for ${id}, which carries on at its next start.`,
      ),
    );
  engine.on("stalled", onStalled).closing.addEventListener("abort", onClosing);
  try {
    if (engine.closing.aborted) onClosing();
    if ((await engine.orphans()).includes(id)) {
      const obstacle = (await reasonToLeave(id, services)) ?? (await findMissingKey(host, id));
      if (obstacle) throw new UserError(obstacle, 409);
      await engine.adopt(id);
    }
    await watch(stopped.signal);
  } finally {
    engine.off("stalled", onStalled).closing.removeEventListener("abort", onClosing);
  }
}

/** Carrying on without a way to its model could only fail a run, and a program that is being tested must pay for none. */
async function findMissingKey({ services, settings }: Host, id: string): Promise<string | undefined> {
  const model = (await pinnedBy(id, services))?.models.action;
  if (!model || model.provider === "program") return undefined;
  const problem = settings.scriptedModel
    ? "It has a real model, and this program a scripted one."
    : routeTo(model).provider.findProblem(settings);
  return problem && `${id} has been left as it is. ${problem}`;
}
