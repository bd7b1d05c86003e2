import { UserError } from "../errors.js";
import { handle } from "./handler.js";
import * as keys from "./key-store.js";
import { ROUTES } from "./routes.js";

export const getCaller = handle(ROUTES.getCaller, [], async ({ caller: { name, can } }) => ({
  name,
  can: [...can],
}));

export const listKeys = handle(ROUTES.listKeys, ["store"], (_input, { store }) =>
  keys.listKeys(store.storage),
);

export const addKey = handle(ROUTES.addKey, ["settings", "store"], async ({ body }, { settings, store }) => {
  if (settings.hostChecksKeys)
    throw new UserError(
      "A named key would not work here, because the Functions host accepts only its own keys. " +
        "Give the service a SIXPHASE_SERVICE_KEY, which takes their place. See Sixphase's docs/azure.md.",
      409,
    );
  return keys.addKey(store.storage, body.name, body.can);
});

export const revokeKey = handle(ROUTES.revokeKey, ["store"], ({ params }, { store }) =>
  keys.revokeKey(store.storage, params.name),
);
