// In a program's own Functions app, names and orchestration versions are the program's. So there Sixphase's functions
// get a prefix, and its orchestrations whatever version the app gives them. The loop's own version is in its input.

import { type DurableClient, type DurableOrchestrationContext, EntityId } from "durable-functions";
import type { RegistrarWithHttp } from "../src/host/registrar.js";

const PREFIX = "sixphase-";

const named = (name: string): string => PREFIX + name;
const entity = ({ name, key }: EntityId): EntityId => new EntityId(named(name), key);
/** An entity's instance is called `@name@key`. */
const instance = (id: string): string => id.replace(/^@/, `@${PREFIX}`);

export function asGuest(app: RegistrarWithHttp): RegistrarWithHttp {
  return {
    orchestration: (name, body) =>
      app.orchestration(named(name), (context) => {
        renameCalls(context.df);
        return body(context);
      }),
    entity: (name, body) => app.entity(named(name), body),
    activity: (name, options) => app.activity(named(name), options),
    storageQueue: (name, options) => app.storageQueue(named(name), options),
    timer: (name, options) => app.timer(named(name), options),
    http: (name, options) => app.http(named(name), options),
    getClient: (context) => renameRequests(app.getClient(context)),
  };
}

/** The SDK makes a context for each replay, so this changes nothing that is shared. */
function renameCalls(durable: DurableOrchestrationContext): void {
  const callActivity = durable.callActivity.bind(durable);
  const callEntity = durable.callEntity.bind(durable);
  const callSubOrchestrator = durable.callSubOrchestrator.bind(durable);
  durable.callActivity = (name, input) => callActivity(named(name), input);
  durable.callEntity = (id, operation, input) => callEntity(entity(id), operation, input);
  durable.callSubOrchestrator = (name, input, id) => callSubOrchestrator(named(name), input, id);
}

function renameRequests(client: DurableClient): DurableClient {
  const renamed: Partial<DurableClient> = {
    startNew: (name, options) => client.startNew(named(name), { ...options, version: undefined }),
    signalEntity: (id, operation, input) => client.signalEntity(entity(id), operation, input),
    readEntityState: (id) => client.readEntityState(entity(id)),
    terminate: (id, reason) => client.terminate(instance(id), reason),
    purgeInstanceHistory: (id) => client.purgeInstanceHistory(instance(id)),
  };
  return Object.assign(Object.create(client), renamed);
}
