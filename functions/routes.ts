import { app as worker } from "@azure/functions";
import { input } from "durable-functions";
import type { AccessSettings } from "../src/api/access-settings.js";
import { Authenticator } from "../src/api/authenticator.js";
import { SERVICE_KEY } from "../src/api/caller.js";
import { echoPrincipal, PRINCIPAL_ROUTE } from "../src/api/entra.js";
import { PAGE_ROUTE, servePage } from "../src/api/page.js";
import { paramsIn } from "../src/api/path-params.js";
import { throughProxy } from "../src/api/proxied.js";
import { respond } from "../src/api/respond.js";
import { ALL_ROUTES } from "../src/api/routes.js";
import type { Services } from "../src/app.js";
import type { RegistrarWithHttp } from "../src/host/registrar.js";
import type { Storage } from "../src/storage/storage.js";
import type { AllLazy } from "../src/system/lazy.js";

/** Gives each route an HTTP trigger. The embedded host has a router of its own for them. */
export function registerRoutes(
  services: AllLazy<Services>,
  app: RegistrarWithHttp,
  storage: Storage,
  access: AccessSettings | undefined,
): void {
  worker.setup({ enableHttpStream: true });
  // host.json empties the route prefix, so that the page can be at the root.
  app.http("webPage", { methods: ["GET"], route: PAGE_ROUTE, authLevel: "anonymous", handler: servePage });
  if (access?.entra)
    app.http("entraPrincipal", {
      methods: ["GET"],
      route: PRINCIPAL_ROUTE,
      authLevel: "anonymous",
      handler: echoPrincipal,
    });

  const authenticator = access && new Authenticator(access, storage);
  const extraInputs = [input.durableClient()];
  for (const [name, { method, path, needs }] of ALL_ROUTES) {
    const isOpen = needs === "nothing";
    const route = `api/${path}`;
    app.http(name, {
      extraInputs,
      methods: [method],
      route,
      // At the function level, the host turns a named key or a sign-in away before the handler runs.
      authLevel: isOpen || authenticator ? "anonymous" : "function",
      handler: async (request, context) => {
        const log = (error: unknown): void => context.error(error);
        const verdict =
          authenticator && !isOpen
            ? await authenticator.check(request, log)
            : { caller: isOpen ? undefined : SERVICE_KEY };
        if ("refusal" in verdict) return throughProxy(request, verdict.refusal);

        const platform = { ...services, durable: async () => app.getClient(context) };
        const call = { request, caller: verdict.caller, params: paramsIn(request.url, route), platform };
        return throughProxy(request, await respond(name, call, log));
      },
    });
  }
}
